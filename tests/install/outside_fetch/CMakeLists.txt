# A user's project that fetches Corbel from the git repository CORBEL_URL, and refuses to be changed by it.
cmake_minimum_required(VERSION 3.25)
project(Fetcher LANGUAGES CXX)
include(CTest)

function(describe_settings result)
  get_directory_property(options COMPILE_OPTIONS)
  set(text "${options}")
  foreach(name BUILD_TESTING CMAKE_BUILD_TYPE CMAKE_CXX_FLAGS CMAKE_CXX_STANDARD CMAKE_POSITION_INDEPENDENT_CODE
               CMAKE_RUNTIME_OUTPUT_DIRECTORY CMAKE_LIBRARY_OUTPUT_DIRECTORY)
    string(APPEND text " ${name}=${${name}}")
  endforeach()
  # A project may want to make targets of these names itself.
  foreach(name fmt::fmt spdlog::spdlog nlohmann_json::nlohmann_json Boost::context PkgConfig::hwloc CLI11::CLI11)
    if(TARGET ${name})
      string(APPEND text " ${name}")
    endif()
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

describe_settings(before)
include(FetchContent)
FetchContent_Declare(Corbel GIT_REPOSITORY "${CORBEL_URL}" GIT_TAG main)
FetchContent_MakeAvailable(Corbel)
describe_settings(after)
if(NOT after STREQUAL before)
  message(FATAL_ERROR "Corbel changed this project from\n  ${before}\nto\n  ${after}")
endif()

add_executable(leaky ../outside_leak/leaky.cpp)
target_link_libraries(leaky PRIVATE Corbel::corbel)

# After Corbel, whose folder therefore does not see it.
find_package(GTest REQUIRED)
add_executable(ring_test ../outside_gtest/ring_test.cpp)
target_link_libraries(ring_test PRIVATE Corbel::gtest)
corbel_add_test(NAME sound COMMAND ring_test --gtest_filter=-*leaks LOCALES 2)
corbel_add_test(NAME leaks COMMAND ring_test LOCALES 3)
