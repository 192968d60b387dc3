# The work is clang-query's, so a sanitizer has little to see.
if(CORBEL_SANITIZE)
  return()
endif()

foreach(part rules command)
  # Each names Debian's Python, which has a reader of SARIF.
  add_test(NAME lint.${part} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${part}_test.py")
  set_tests_properties(lint.${part} PROPERTIES TIMEOUT 300 LABELS whole
    ENVIRONMENT "CORBEL_COMMAND=${corbel_command};PYTHONDONTWRITEBYTECODE=1;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/leakcheck")
endforeach()
