add_executable(scripted_locale scripted_locale.cpp)
target_link_libraries(scripted_locale PRIVATE corbel_internals)

corbel_plain_test(cli CORE SOURCES ending_test.cpp streams_test.cpp usage_test.cpp USES corbel_launch)
add_dependencies(cli corbel_cli scripted_locale)
