corbel_plain_test(leakcheck_test CORE SOURCES leakcheck_test.cpp)
