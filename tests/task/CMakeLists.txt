corbel_job_test(tasks SOURCES scope_test.cpp loop_test.cpp sync_test.cpp)
corbel_plain_test(task_deque CORE SOURCES deque_test.cpp)

if(NOT CORBEL_SANITIZE)
  corbel_plain_test(task_process SOURCES process_test.cpp)
  target_compile_definitions(task_process PRIVATE SCENARIOS_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/scenarios.cpp")
  corbel_test_program(task_scenarios scenarios.cpp)

  # A user's sanitized program links the ordinary library.
  foreach(sanitizer address thread)
    corbel_test_program(task_user_${sanitizer} sanitized_user.cpp)
    target_compile_options(task_user_${sanitizer} PRIVATE -fsanitize=${sanitizer} -O0)
    target_link_options(task_user_${sanitizer} PRIVATE -fsanitize=${sanitizer})
  endforeach()
endif()
