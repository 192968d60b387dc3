# What find_package(Corbel) provides: Corbel::corbel, Corbel::caf, Corbel::command, Corbel::gtest, corbel_add_test and
# corbel_add_lint. An install of the libraries alone has no Corbel::command, which the two functions need.

include("${CMAKE_CURRENT_LIST_DIR}/CorbelTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/CorbelLint.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/CorbelTesting.cmake")

if(CMAKE_CXX_COMPILER_LOADED AND NOT TARGET corbel_gtest)
  _corbel_add_gtest("${CMAKE_CURRENT_LIST_DIR}/gtest")
  if(CMAKE_VERSION VERSION_LESS 3.24)
    _corbel_find_gtest()
  else()
    cmake_language(DEFER CALL _corbel_find_gtest GLOBAL)
  endif()
endif()
