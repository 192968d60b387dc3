corbel_job_test(comm_aggregate DISTRIBUTED SOURCES access_test.cpp handler_test.cpp limits_test.cpp)

corbel_test_program(comm_aggregate_scenarios scenarios.cpp)
target_include_directories(comm_aggregate_scenarios PRIVATE "${PROJECT_SOURCE_DIR}")
corbel_plain_test(comm_aggregate_job CORE SOURCES job_test.cpp)
target_compile_definitions(comm_aggregate_job PRIVATE CORBEL_WORD_COUNT="$<TARGET_FILE:word_count>")
add_dependencies(comm_aggregate_job comm_aggregate_scenarios word_count)
