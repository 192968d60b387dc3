corbel_layer(comm
  SOURCES address.cpp assembler.cpp comm.cpp outbox.cpp permission.cpp progress.cpp requests.cpp
  USES fmt::fmt ${CMAKE_DL_LIBS})

foreach(part shm ofi access call aggregate team)
  add_subdirectory(${part})
endforeach()
