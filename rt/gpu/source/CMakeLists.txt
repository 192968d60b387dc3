corbel_layer(gpu_source
  SOURCES dialect.cpp entry.cpp reductions.cpp source.cpp views.cpp opencl/kernel.cpp
  USES corbel_jit)
