# A sanitizer has its own malloc and mmap, and needs all the address space.
if(CORBEL_SANITIZE)
  return()
endif()

add_library(starved_parts OBJECT errands.cpp faults.cpp starved.cpp)
target_include_directories(starved_parts PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_options(starved_parts PRIVATE -O0)
target_link_libraries(starved_parts PUBLIC Corbel::corbel ${CMAKE_DL_LIBS})
corbel_test_program(starved)
corbel_test_program(starved_of_malloc failing_malloc.cpp)
foreach(program starved starved_of_malloc)
  target_link_libraries(${program} PRIVATE starved_parts)
  # Also for the libraries that are loaded on demand.
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
endforeach()

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
foreach(topic allocations limits)
  add_test(NAME scarcity.${topic} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.py")
  set_tests_properties(scarcity.${topic} PROPERTIES TIMEOUT 240 LABELS whole
                                                    ENVIRONMENT "CORBEL_BUILD=${PROJECT_BINARY_DIR}")
endforeach()
