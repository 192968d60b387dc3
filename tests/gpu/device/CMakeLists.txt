corbel_plain_test(gpu_device_parts CORE SOURCES parts_test.cpp)
add_dependencies(gpu_tests gpu_device_parts)

find_package(OpenCL REQUIRED)
add_executable(gpu_device device_test.cpp from_c.c)
target_link_libraries(gpu_device PRIVATE Corbel::gtest GTest::gmock OpenCL::OpenCL Threads::Threads)
gpu_job_test(NAME gpu_device.1_worker COMMAND gpu_device OPTIONS -n 1 --workers 1)
# When a command fails, PoCL takes two of its locks in the wrong order and drops the callback, which sanitizers report.
gpu_job_test(NAME gpu_device.2_devices COMMAND gpu_device --gtest_filter=-*WorkThatFailed
             OPTIONS -n 1 --workers 3 TWO_DEVICES CORE)
gpu_job_test(NAME gpu_device.2_locales COMMAND gpu_device OPTIONS -n 2 --workers 2 --leaks stacks TWO_DEVICES)
gpu_job_test(NAME gpu_device.3_locales_ofi COMMAND gpu_device OPTIONS -n 3 --workers 1 --transport ofi TWO_DEVICES)
# Each calls the driver's compiler itself, and PoCL may fail if processes compile a new kernel at once.
set_tests_properties(gpu_device.1_worker gpu_device.2_devices gpu_device.2_locales gpu_device.3_locales_ofi
                     PROPERTIES RESOURCE_LOCK gpu_device)

set(cuda_roots ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda)
find_path(CORBEL_CUDA_HEADERS nvrtc.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_file(CORBEL_CUDA_STUB stubs/libcuda.so HINTS ${cuda_roots} /usr
          PATH_SUFFIXES lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE})
set(stub "")
if(CORBEL_CUDA_HEADERS AND CORBEL_CUDA_STUB)
  set(stub "${CORBEL_CUDA_STUB}")
  corbel_plain_test(gpu_cuda_api SOURCES cuda_api_test.cpp)
  target_include_directories(gpu_cuda_api SYSTEM PRIVATE "${CORBEL_CUDA_HEADERS}")
  target_compile_definitions(gpu_cuda_api PRIVATE CORBEL_CUDA_STUB="${stub}")
  add_dependencies(gpu_tests gpu_cuda_api)
endif()

if(NOT CORBEL_SANITIZE)
  corbel_test_program(gpu_scenes scenes.cpp)
  target_include_directories(gpu_scenes SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
  corbel_plain_test(gpu_process SOURCES process_test.cpp)
  target_compile_definitions(gpu_process PRIVATE CORBEL_CUDA_STUB="${stub}" CORBEL_OTHER_LIBRARY="$<TARGET_FILE:corbel>"
                                                 CORBEL_POCL_CACHE="${CMAKE_CURRENT_BINARY_DIR}/pocl")
  add_dependencies(gpu_process corbel_cli corbel_preload gpu_scenes)
  if(TARGET corbel_watch)
    target_compile_definitions(gpu_process PRIVATE CORBEL_HAS_WATCH)
    add_dependencies(gpu_process corbel_watch)
  endif()
  add_dependencies(gpu_tests gpu_process)
endif()
