corbel_job_test(arrays DISTRIBUTED SOURCES array_test.cpp)
