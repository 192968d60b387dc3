# The parsers start no thread, so ThreadSanitizer would have nothing to watch.
if(CORBEL_SANITIZE MATCHES "thread")
  return()
endif()

set(targets agent_targets.cpp code_targets.cpp file_targets.cpp job_targets.cpp lint_targets.cpp)
add_executable(parser_fuzzer main.cpp mutations.cpp ${targets} "${PROJECT_SOURCE_DIR}/cli/watch/arguments.cpp")
target_link_libraries(parser_fuzzer PRIVATE corbel_linter corbel_report corbel_test_process ${CMAKE_DL_LIBS})
target_compile_options(parser_fuzzer PRIVATE -O0)
set_property(SOURCE agent_targets.cpp PROPERTY COMPILE_DEFINITIONS "HAS_AGENT=$<BOOL:${CORBEL_BUILD_AGENT}>")
string(COMPARE NOTEQUAL "${CORBEL_SANITIZE}" "" is_sanitized)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS "IS_SANITIZED=${is_sanitized}"
                                                          CORBEL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(CORBEL_BUILD_AGENT)
  target_link_libraries(parser_fuzzer PRIVATE corbel_views)
else()
  # The sanitized builds have no agent, but these need none of its libraries.
  set(agent_parsers address growth history)
  list(TRANSFORM agent_parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/agent/\\0.cpp")
  target_sources(parser_fuzzer PRIVATE ${agent_parsers})
endif()

add_test(NAME parser_fuzzer COMMAND parser_fuzzer 500 1)
set_tests_properties(parser_fuzzer PROPERTIES TIMEOUT ${test_seconds} LABELS core)
