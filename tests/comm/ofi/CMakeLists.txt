corbel_plain_test(comm_ofi CORE SOURCES transport_test.cpp)
