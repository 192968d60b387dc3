target_sources(corbel_comm PRIVATE batch.cpp)
