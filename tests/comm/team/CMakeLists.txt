corbel_job_test(comm_team DISTRIBUTED SOURCES barrier_test.cpp)
