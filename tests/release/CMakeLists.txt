# What each release promised; docs/compatibility.md has the rules. Nothing in a release's folder is ever edited.
if(CORBEL_SANITIZE)
  return()
endif()

set(environment "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run" CORBEL_GPUS=opencl POCL_WORK_GROUP_SPECIALIZATION=0
                "CORBEL_JIT_CACHE=${CMAKE_CURRENT_BINARY_DIR}/cache" "POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl")
set(frozen "${CMAKE_CURRENT_SOURCE_DIR}/1.0/programs")

corbel_test_program(tour_1.0 "${frozen}/tour_arrays.cpp" "${frozen}/tour_communication.cpp" "${frozen}/tour_gpus.cpp"
                    "${frozen}/tour_local.cpp")
corbel_test_program(watched_1.0 "${frozen}/watched.c")
add_executable(under_gtest_1.0 "${frozen}/under_gtest.cpp")
target_link_libraries(under_gtest_1.0 PRIVATE Corbel::gtest)
# They are here for their meaning, and compile three times as fast without optimisation.
target_compile_options(tour_1.0 PRIVATE -O0)
add_custom_command(OUTPUT "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/images_1.0"
                   COMMAND corbel_cli fc "${frozen}/images.f90" -o "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/images_1.0"
                   DEPENDS "${frozen}/images.f90" corbel_caf VERBATIM)
add_custom_target(images_of_1.0 ALL DEPENDS "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/images_1.0")

foreach(program tour under_gtest images)
  corbel_add_test(NAME release.${program}_1.0 COMMAND "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${program}_1.0" LOCALES 3
                  WORKERS 2 TRANSPORT auto LEAKS sites OPTIONS --jit wait PROPERTIES TIMEOUT 300 LABELS whole)
  set_tests_properties(release.${program}_1.0 PROPERTIES ENVIRONMENT "${environment}" PROCESSORS 1)
endforeach()

if(CORBEL_BUILD_AGENT)
  foreach(topic stored surface)
    # Each names Debian's Python, which has protobuf.
    add_test(NAME release.${topic} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.py")
    set_tests_properties(release.${topic} PROPERTIES TIMEOUT 300 LABELS whole
      ENVIRONMENT "CORBEL_BUILD=${PROJECT_BINARY_DIR};CORBEL_CC=${CMAKE_C_COMPILER};PYTHONDONTWRITEBYTECODE=1")
  endforeach()
endif()
