target_sources(corbel_comm PRIVATE rma.cpp routes.cpp served.cpp windows.cpp)
