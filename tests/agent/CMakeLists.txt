if(NOT TARGET corbel_watch)
  return()
endif()

corbel_test_program(watched_job watched_job.cpp)
corbel_test_program(lively_job lively_job.cpp)
corbel_plain_test(agent_test SOURCES agent_test.cpp USES corbel_agent)
add_dependencies(agent_test corbel_cli corbel_watch lively_job page_owner watched_job)

corbel_plain_test(agent_parts SOURCES history_test.cpp lists_test.cpp sizes_test.cpp view_test.cpp USES corbel_views)
set_source_files_properties(history_test.cpp PROPERTIES COMPILE_DEFINITIONS
                            CORBEL_STORED_HISTORY="${PROJECT_SOURCE_DIR}/tests/release/1.0/samples/job.history")

# These drive the command together with tmux, curl, Prometheus and setpriv, which is shorter in Python.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
foreach(topic damage ended growth metrics places profile service tasks terminal users)
  add_test(NAME agent_use.${topic} COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/${topic}_test.py")
  set_tests_properties(agent_use.${topic} PROPERTIES TIMEOUT 240 LABELS whole ENVIRONMENT "CORBEL_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

if(TARGET hosts)
  corbel_plain_test(agent_hosts SOURCES hosts_test.cpp USES corbel_test_cluster)
  add_dependencies(agent_hosts corbel_cli corbel_watch hung_job lively_job)
endif()
