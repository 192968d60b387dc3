# Only PMIx's headers are used here. The library is loaded at run time, by jobs that a PMIx launcher started.
corbel_layer(boot
  SOURCES addresses.cpp census.cpp corbel_run.cpp environment.cpp interfaces.cpp lifelines.cpp membership.cpp pmix.cpp
          probes.cpp protocol.cpp sockets.cpp watchdog.cpp
  USES corbel_base ${CMAKE_DL_LIBS})
target_include_directories(corbel_boot SYSTEM PRIVATE ${pmix_INCLUDE_DIRS})
