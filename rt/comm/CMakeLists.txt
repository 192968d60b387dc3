# Only libfabric's headers are used here. The library is loaded at run time, by jobs that need it.
pkg_check_modules(libfabric REQUIRED libfabric>=1.11)

corbel_layer(comm
  SOURCES address.cpp assembler.cpp barrier.cpp branch.cpp code.cpp comm.cpp fabric.cpp lender.cpp ofi.cpp outbox.cpp
          outcomes.cpp progress.cpp remote.cpp requests.cpp rma.cpp routes.cpp served.cpp shm.cpp windows.cpp
  USES fmt::fmt ${CMAKE_DL_LIBS})
target_include_directories(corbel_comm SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS})
