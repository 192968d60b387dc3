corbel_plain_test(boot CORE SOURCES protocol_test.cpp)
