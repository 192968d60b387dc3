target_sources(corbel_comm PRIVATE branch.cpp code.cpp outcomes.cpp remote.cpp)
