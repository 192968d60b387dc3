corbel_layer(gpu_source
  SOURCES dialect.cpp entry.cpp math_names.cpp portable.cpp reductions.cpp source.cpp views.cpp
          cuda/kernel.cpp cuda/prelude.cpp cuda/variables.cpp
          opencl/declarations.cpp opencl/expressions.cpp opencl/functions.cpp opencl/initialisers.cpp opencl/kernel.cpp
          opencl/library.cpp opencl/limits.cpp opencl/names.cpp opencl/operand.cpp opencl/operators.cpp
          opencl/overloads.cpp opencl/records.cpp opencl/specifiers.cpp opencl/statements.cpp opencl/types.cpp
          opencl/words.cpp
  USES corbel_jit)
