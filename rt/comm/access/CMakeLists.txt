target_sources(corbel_comm PRIVATE atomics.cpp flight.cpp mapping.cpp own_memory.cpp perform.cpp rma.cpp routes.cpp scattered.cpp
                                   section.cpp served.cpp unordered.cpp wait_word.cpp watchers.cpp windows.cpp)
