corbel_plain_test(profile_views_test CORE SOURCES analysis_test.cpp file_test.cpp USES corbel_report)
target_compile_definitions(profile_views_test PRIVATE CORBEL_STORED_PROFILE="${CMAKE_CURRENT_SOURCE_DIR}/version_1.json")

if(NOT CORBEL_SANITIZE)
  corbel_test_program(habits habits.cpp)
  foreach(part Advice Command Page)
    string(TOLOWER "profile_views.${part}" name)
    add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/views_test.py" "${corbel_command}" $<TARGET_FILE:habits> ${part})
    set_tests_properties(${name} PROPERTIES TIMEOUT ${test_seconds} LABELS whole ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
  endforeach()
  add_test(NAME profile_mesh COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/mesh_test.py" "${PROJECT_BINARY_DIR}/bin")
  set_tests_properties(profile_mesh PROPERTIES TIMEOUT ${test_seconds} LABELS whole)
endif()

corbel_test_program(profiled profiled.cpp marked.c)
corbel_plain_test(profile_assemble_test CORE SOURCES assemble_test.cpp)
corbel_plain_test(profile_recording_test SOURCES recording_test.cpp USES corbel_report)
target_compile_definitions(profile_recording_test PRIVATE CORBEL_PROFILED_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/profiled.cpp")
add_dependencies(profile_recording_test profiled corbel_cli)
# So that the sanitizers see the sampler at work.
foreach(program storm recursion sleeps)
  add_test(NAME profiled.${program} COMMAND "${corbel_command}" run -n 2 --workers 2 --fail-on-leak --profile-timeline
                                            --profile ${program}.json $<TARGET_FILE:profiled> ${program})
  set_tests_properties(profiled.${program} PROPERTIES TIMEOUT ${test_seconds} LABELS core
                       ENVIRONMENT "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run")
endforeach()
