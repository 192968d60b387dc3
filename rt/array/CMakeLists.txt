corbel_layer(array SOURCES access.cpp distribution.cpp domain_loop.cpp lifetime.cpp table.cpp USES corbel_comm)
