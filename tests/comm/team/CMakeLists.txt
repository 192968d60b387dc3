corbel_job_test(comm_team DISTRIBUTED SOURCES barrier_test.cpp collective_test.cpp lifetime_test.cpp mistake_test.cpp)

corbel_test_program(comm_team_scenarios scenarios.c)
target_link_libraries(comm_team_scenarios PRIVATE ${CMAKE_DL_LIBS})
add_library(comm_team_library MODULE library.c)
target_link_libraries(comm_team_library PRIVATE Corbel::corbel)
set_target_properties(comm_team_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

corbel_plain_test(comm_team_job CORE SOURCES job_test.cpp post_test.cpp)
add_dependencies(comm_team_job comm_team_library comm_team_scenarios)
