target_sources(corbel_comm PRIVATE barrier.cpp)
