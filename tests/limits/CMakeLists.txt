corbel_job_test(limits DISTRIBUTED SOURCES refusal_test.cpp)

add_test(NAME limits.page COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/page_test.py")
set_tests_properties(limits.page PROPERTIES TIMEOUT ${test_seconds} LABELS whole)
