corbel_plain_test(profile_views_test CORE SOURCES analysis_test.cpp file_test.cpp USES corbel_report)
target_compile_definitions(profile_views_test PRIVATE CORBEL_STORED_PROFILE="${CMAKE_CURRENT_SOURCE_DIR}/version_1.json")

if(NOT CORBEL_SANITIZE)
  foreach(part Command Page)
    string(TOLOWER "profile_views.${part}" name)
    add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/views_test.py" "${corbel_command}" ${part})
    set_tests_properties(${name} PROPERTIES TIMEOUT ${test_seconds} LABELS whole ENVIRONMENT PYTHONDONTWRITEBYTECODE=1)
  endforeach()
endif()

corbel_test_program(profiled profiled.cpp marked.c)
