corbel_plain_test(boot CORE SOURCES census_test.cpp environment_test.cpp lifelines_test.cpp protocol_test.cpp)
