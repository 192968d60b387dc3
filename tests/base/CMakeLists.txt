corbel_plain_test(base CORE SOURCES base_test.cpp insistent_memory_test.cpp limits_test.cpp placement_test.cpp)
