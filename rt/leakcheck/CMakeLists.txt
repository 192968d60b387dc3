corbel_layer(leakcheck SOURCES leakcheck.cpp USES corbel_telemetry)
