corbel_layer(jit
  SOURCES build.cpp cache.cpp child.cpp compiler.cpp entry.cpp form.cpp kernel.cpp prelude.cpp service.cpp source.cpp
          state.cpp tokens.cpp warning.cpp
  USES corbel_task ${CMAKE_DL_LIBS})
