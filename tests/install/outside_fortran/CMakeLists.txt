cmake_minimum_required(VERSION 3.25)
project(ring LANGUAGES Fortran)

find_package(Corbel REQUIRED)

add_executable(ring ring.f90)
target_link_libraries(ring PRIVATE Corbel::caf)
