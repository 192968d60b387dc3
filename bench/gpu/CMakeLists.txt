# One program for each level, with its forms of all four. tests/gpu/programs adds this folder where bench/ is not built.

find_package(OpenCL REQUIRED)

foreach(level raw low middle hybrid high)
  add_executable(gpu_${level} ${level}.cpp)
  target_include_directories(gpu_${level} PRIVATE "${PROJECT_SOURCE_DIR}")
  if(level MATCHES "raw|low")
    target_compile_definitions(gpu_${level} PRIVATE CL_TARGET_OPENCL_VERSION=120)
    target_link_libraries(gpu_${level} PRIVATE OpenCL::OpenCL)
  endif()
  if(NOT level STREQUAL raw)
    target_link_libraries(gpu_${level} PRIVATE Corbel::corbel)
  endif()
endforeach()
