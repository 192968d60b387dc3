target_sources(corbel_comm PRIVATE body.cpp branch.cpp code.cpp credit.cpp direct.cpp outcomes.cpp per_locale.cpp
                                   remote.cpp serve.cpp tree.cpp wire.cpp)
