target_sources(corbel_comm PRIVATE lender.cpp shm.cpp)
