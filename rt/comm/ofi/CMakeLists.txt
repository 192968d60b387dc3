# Only libfabric's headers are used here. The library is loaded at run time, by jobs that need it.
target_include_directories(corbel_comm SYSTEM PRIVATE ${libfabric_INCLUDE_DIRS})

target_sources(corbel_comm PRIVATE
  endpoint.cpp keys.cpp lending.cpp library.cpp link_watch.cpp ofi.cpp posting.cpp providers.cpp silence.cpp
  slots.cpp transfers.cpp)
