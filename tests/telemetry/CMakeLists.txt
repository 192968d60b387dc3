add_executable(page_owner page_owner.cpp)
target_link_libraries(page_owner PRIVATE corbel_internals)

corbel_plain_test(telemetry_test CORE SOURCES counters_test.cpp page_test.cpp report_test.cpp)
add_dependencies(telemetry_test page_owner)
