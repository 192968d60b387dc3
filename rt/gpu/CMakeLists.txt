add_subdirectory(source)
add_subdirectory(backend)

corbel_layer(gpu
  SOURCES abi.cpp blocks.cpp copy.cpp copy_plan.cpp devices.cpp exit_guard.cpp live_blocks.cpp sharing.cpp stock.cpp
          survey.cpp wait.cpp
  USES corbel_comm corbel_gpu_backend corbel_leakcheck)

add_subdirectory(loop)
