if(NOT TARGET corbel_watch)
  return()
endif()

corbel_test_program(watched_job watched_job.cpp)
corbel_plain_test(agent_test SOURCES agent_test.cpp USES corbel_agent)
add_dependencies(agent_test corbel_cli corbel_watch page_owner watched_job)
