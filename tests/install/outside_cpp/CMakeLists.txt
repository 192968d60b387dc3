# A user's C++ project, around examples/triad.cpp. It sets no language level: Corbel::corbel must bring C++20.
cmake_minimum_required(VERSION 3.16)
project(Triad LANGUAGES CXX)

find_package(Corbel 1.0 REQUIRED)
add_executable(triad triad.cpp)
target_link_libraries(triad PRIVATE Corbel::corbel)
