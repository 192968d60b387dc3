corbel_job_test(comm_team DISTRIBUTED SOURCES barrier_test.cpp collective_test.cpp lifetime_test.cpp mistake_test.cpp)

corbel_test_program(comm_team_scenarios scenarios.c)
corbel_plain_test(comm_team_job CORE SOURCES job_test.cpp)
add_dependencies(comm_team_job comm_team_scenarios)
