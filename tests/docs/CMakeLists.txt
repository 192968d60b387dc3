# Nothing of Corbel's runs here, so a sanitizer has nothing to see.
if(CORBEL_SANITIZE)
  return()
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_program(CORBEL_GFORTRAN gfortran)
set(environment "CORBEL_BUILD=${PROJECT_BINARY_DIR}" "CORBEL_CMAKE=${CMAKE_COMMAND}" "CORBEL_CC=${CMAKE_C_COMPILER}"
                "CORBEL_CXX=${CMAKE_CXX_COMPILER}" "CORBEL_FC=${CORBEL_GFORTRAN}")
foreach(topic links samples)
  add_test(NAME docs.${topic} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.py")
  set_tests_properties(docs.${topic} PROPERTIES TIMEOUT 300 LABELS whole ENVIRONMENT "${environment}")
endforeach()
