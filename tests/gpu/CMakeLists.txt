# `./dev gpu` builds this target, and runs the tests whose names begin with "gpu".
add_custom_target(gpu_tests DEPENDS corbel_cli)

# Each kernel that the tests run on OpenCL is left here in its form for CUDA, for NVRTC to compile.
set(gpu_cuda_sources "${CMAKE_CURRENT_BINARY_DIR}/cuda")
set(gpu_environment "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run" "CORBEL_JIT_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache"
                    "POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl" "CORBEL_TEST_CUDA_SOURCES=${gpu_cuda_sources}"
                    "LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/lsan.supp:print_suppressions=0"
                    # Or PoCL would compile a kernel again for each size of group.
                    POCL_WORK_GROUP_SPECIALIZATION=0)

# A job on the back end that CORBEL_GPUS names when the test runs, or else on OpenCL. A leak fails it.
#   gpu_job_test(NAME name COMMAND target argument... [TWO_DEVICES] [CORE] [OPTIONS option of `corbel run`...])
# Only PoCL heeds TWO_DEVICES.
function(gpu_job_test)
  cmake_parse_arguments(PARSE_ARGV 0 test "TWO_DEVICES;CORE" "NAME" "COMMAND;OPTIONS")
  list(POP_FRONT test_COMMAND program)
  add_dependencies(gpu_tests ${program})
  add_test(NAME ${test_NAME}
           COMMAND sh -c "CORBEL_GPUS=\${CORBEL_GPUS:-opencl} exec \"$@\"" sh "${corbel_command}" run --fail-on-leak
                   ${test_OPTIONS} -- $<TARGET_FILE:${program}> ${test_COMMAND})
  if(test_TWO_DEVICES)
    list(APPEND gpu_environment "POCL_DEVICES=pthread pthread")
  endif()
  set(label whole)
  if(test_CORE)
    set(label core)
  endif()
  # The first to run compiles the kernels for all.
  set_tests_properties(${test_NAME} PROPERTIES TIMEOUT 300 LABELS ${label} SKIP_RETURN_CODE 77
                                               ENVIRONMENT "${gpu_environment}" FIXTURES_REQUIRED no_old_cuda_sources
                                               FIXTURES_SETUP cuda_sources)
endfunction()

add_subdirectory(source)
add_subdirectory(device)
add_subdirectory(loop)
add_subdirectory(programs)

add_test(NAME nvrtc.old_sources_are_removed COMMAND "${CMAKE_COMMAND}" -E rm -rf "${gpu_cuda_sources}")
set_tests_properties(nvrtc.old_sources_are_removed PROPERTIES FIXTURES_SETUP no_old_cuda_sources LABELS whole)
add_test(NAME nvrtc.every_kernel_compiles COMMAND gpu_nvrtc "${gpu_cuda_sources}")
set_tests_properties(nvrtc.every_kernel_compiles PROPERTIES FIXTURES_REQUIRED cuda_sources LABELS whole TIMEOUT 300
                                                            SKIP_RETURN_CODE 77)
