cmake_minimum_required(VERSION 3.25)
project(Corbel VERSION 0.1.0 DESCRIPTION "A runtime for parallel programs" LANGUAGES C CXX)

include(GNUInstallDirs)

option(BUILD_TESTING "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(CORBEL_BUILD_AGENT "Build the agent and its clients, which need gRPC" ON)
option(CORBEL_BUILD_BENCH "Build the benchmarks and their peers" OFF)
option(CORBEL_WERROR "Make compiler warnings errors" OFF)
set(CORBEL_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/compiler.cmake)
include(cmake/jemalloc.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

add_subdirectory(rt)
add_subdirectory(backends/coarray)
if(CORBEL_BUILD_AGENT)
  add_subdirectory(agent)
endif()
add_subdirectory(cli)
include(cmake/install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
if(CORBEL_BUILD_BENCH)
  add_subdirectory(bench)
endif()
