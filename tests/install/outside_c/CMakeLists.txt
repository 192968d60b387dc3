# A user's C project, which never enables C++.
cmake_minimum_required(VERSION 3.16)
project(Squares LANGUAGES C)

find_package(Corbel REQUIRED)
add_executable(squares squares.c)
target_link_libraries(squares PRIVATE Corbel::corbel)
