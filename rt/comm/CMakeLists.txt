corbel_layer(comm
  SOURCES address.cpp assembler.cpp comm.cpp outbox.cpp permission.cpp progress.cpp requests.cpp
  USES fmt::fmt ${CMAKE_DL_LIBS})

foreach(part shm ofi access call aggregate team)
  add_subdirectory(${part})
endforeach()

# The fuzzer has the linker wrap functions of these, which it can only do for calls from another object.
set_source_files_properties(address.cpp assembler.cpp call/code.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
