# A user's project around a program that leaks.
cmake_minimum_required(VERSION 3.16)
project(Leaky LANGUAGES CXX)

find_package(Corbel REQUIRED)
add_executable(leaky leaky.cpp)
target_link_libraries(leaky PRIVATE Corbel::corbel)
