# Only OpenCL's headers are used here, and nothing of CUDA's. The drivers are loaded at run time, by jobs that need them.
corbel_layer(gpu_backend
  SOURCES cuda_device.cpp cuda_library.cpp cuda_stream.cpp library.cpp nvrtc.cpp opencl_device.cpp opencl_library.cpp
          opencl_notice.cpp opencl_stream.cpp pieces.cpp signal_guard.cpp spare_thread.cpp
  USES corbel_task ${CMAKE_DL_LIBS})
target_include_directories(corbel_gpu_backend SYSTEM PRIVATE "${CORBEL_OPENCL_HEADERS}")
