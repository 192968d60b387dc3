corbel_plain_test(gpu_loop_parts CORE SOURCES parts_test.cpp)
add_dependencies(gpu_tests gpu_loop_parts)

add_executable(gpu_loops kernel_loop_test.cpp launch_test.cpp hybrid_test.cpp full_test.cpp)
target_include_directories(gpu_loops PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(gpu_loops PRIVATE Corbel::gtest GTest::gmock Threads::Threads)
set_source_files_properties(hybrid_test.cpp PROPERTIES COMPILE_DEFINITIONS CORBEL_CHECK_VIEWS=1)

# The workers' variants are another folder's matter. A GPU can be filled only by a job that has it to itself.
set(shared gpu_loops --gtest_filter=-FullGpu.*)
gpu_job_test(NAME gpu_loops.1_device COMMAND ${shared} OPTIONS --jit off -n 1 --workers 1)
gpu_job_test(NAME gpu_loops.2_devices COMMAND ${shared} OPTIONS --jit off -n 1 --workers 2 TWO_DEVICES CORE)
gpu_job_test(NAME gpu_loops.3_locales_shm COMMAND ${shared} OPTIONS --jit off -n 3 --workers 2 TWO_DEVICES CORE)
gpu_job_test(NAME gpu_loops.2_locales_ofi COMMAND ${shared} OPTIONS --jit off -n 2 --workers 1 --transport ofi)
gpu_job_test(NAME gpu_loops.no_device COMMAND ${shared} OPTIONS --jit off -n 2 --workers 2 --gpus off)
gpu_job_test(NAME gpu_loops.full COMMAND gpu_loops --gtest_filter=FullGpu.* OPTIONS --jit off -n 1)
corbel_test_program(gpu_loop_from_c from_c.c)
gpu_job_test(NAME gpu_loop_from_c COMMAND gpu_loop_from_c OPTIONS -n 2 --workers 1 CORE)
set_tests_properties(gpu_loops.full PROPERTIES RUN_SERIAL ON)
