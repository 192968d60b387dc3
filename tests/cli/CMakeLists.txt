add_executable(scripted_locale scripted_locale.cpp)
target_link_libraries(scripted_locale PRIVATE corbel_internals)

corbel_plain_test(cli CORE SOURCES ending_test.cpp streams_test.cpp usage_test.cpp USES corbel_launch)
add_dependencies(cli corbel_cli scripted_locale)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME cli.manual_page
         COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/manual_test.py" "${PROJECT_BINARY_DIR}")
set_tests_properties(cli.manual_page PROPERTIES TIMEOUT ${test_seconds} LABELS whole)
