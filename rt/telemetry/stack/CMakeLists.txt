corbel_bare_layer(stacks SOURCES frame_rule.cpp memo.cpp modules.cpp pages.cpp stack_table.cpp unwind_record.cpp walk.cpp)
corbel_layer(symbols SOURCES outside_walk.cpp symbols.cpp USES corbel_telemetry)
target_include_directories(corbel_stacks SYSTEM PRIVATE "${CORBEL_LIBDW_INCLUDE_DIR}")
target_include_directories(corbel_symbols SYSTEM PRIVATE "${CORBEL_LIBDW_INCLUDE_DIR}")
