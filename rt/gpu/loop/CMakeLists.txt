corbel_layer(gpu_loop
  SOURCES box_set.cpp cell.cpp footprint.cpp geometry.cpp hybrid.cpp kernel_loop.cpp launch.cpp operands.cpp
          residence.cpp share_learner.cpp split.cpp variants.cpp
  USES corbel_array corbel_gpu corbel_gpu_source corbel_jit)
