corbel_job_test(comm_access DISTRIBUTED SOURCES access_test.cpp)
