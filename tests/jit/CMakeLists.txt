# Each variant is compiled once for all shapes of the job. A sanitizer's build would check views, and so specialise none.
corbel_job_test(kernels DISTRIBUTED SOURCES kernel_test.cpp OPTIONS --jit wait --jit-cache "${CMAKE_CURRENT_BINARY_DIR}/cache")
target_compile_definitions(kernels PRIVATE CORBEL_CHECK_VIEWS=0)
foreach(mode background off)
  add_test(NAME kernels.${mode} COMMAND "${corbel_command}" run -n 2 --workers 2 -- $<TARGET_FILE:kernels>)
  set_tests_properties(kernels.${mode} PROPERTIES TIMEOUT ${test_seconds} LABELS core ENVIRONMENT
    "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run;CORBEL_JIT=${mode};CORBEL_JIT_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache")
endforeach()

corbel_plain_test(jit_parts CORE SOURCES parts_test.cpp)

if(CORBEL_SANITIZE)
  return()
endif()

# For this CPU, where a compiler would fuse multiplies and adds if it were let.
corbel_test_program(jit_scenarios scenarios.cpp)
target_compile_options(jit_scenarios PRIVATE -O2 -march=native -Wvla)

find_program(CORBEL_CLANG NAMES clang++-19 clang++ REQUIRED)
set(object "${CMAKE_CURRENT_BINARY_DIR}/scenarios_by_clang.o")
add_custom_command(
  OUTPUT "${object}"
  COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} "${CORBEL_CLANG}" -std=c++20 -O2 -march=native -fPIE -Wall -Wextra -Wpedantic
          -Wconversion -Wshadow -Werror -I "${PROJECT_SOURCE_DIR}/include" -MD -MF "${object}.d"
          -c "${CMAKE_CURRENT_SOURCE_DIR}/scenarios.cpp" -o "${object}"
  DEPENDS scenarios.cpp
  DEPFILE "${object}.d"
  VERBATIM)
corbel_test_program(jit_scenarios_by_clang "${object}")
set_target_properties(jit_scenarios_by_clang PROPERTIES LINKER_LANGUAGE CXX)

corbel_test_program(jit_from_c from_c.c)

corbel_plain_test(jit SOURCES process_test.cpp)
target_compile_definitions(jit PRIVATE CLANG_COMMAND="${CORBEL_CLANG}")
add_dependencies(jit corbel_cli corbel_preload jit_scenarios jit_scenarios_by_clang jit_from_c)
