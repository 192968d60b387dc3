corbel_layer(boot SOURCES membership.cpp protocol.cpp USES corbel_base)
