# The fuzzer holds the runtime itself, so that the linker can put confine.cpp around these five of its functions.
add_executable(comm_fuzzer confine.cpp fuzzer.cpp workloads.cpp)
target_link_libraries(comm_fuzzer PRIVATE corbel_internals)
foreach(symbol 11own_addressE11corbel_gptrm 19require_own_addressE11corbel_gptrm 9from_codeENS1_8code_refE
               15from_short_codeEj 9assembler3addESt17basic_string_viewIcSt11char_traitsIcEE)
  target_link_options(comm_fuzzer PRIVATE "LINKER:--wrap=_ZN6corbel2rt4comm${symbol}")
endforeach()

set(CORBEL_LIBFUZZER "" CACHE FILEPATH "Clang's libclang_rt.fuzzer_no_main, for the fuzzer's guided mode")
if(CORBEL_LIBFUZZER)
  target_link_libraries(comm_fuzzer PRIVATE "${CORBEL_LIBFUZZER}")
  target_compile_definitions(comm_fuzzer PRIVATE CORBEL_LIBFUZZER)
endif()

# ThreadSanitizer would rightly report the races of damaged messages that write where they like.
if(NOT CORBEL_SANITIZE MATCHES "thread")
  foreach(hosts 1 2)
    add_test(NAME comm_fuzzer.${hosts}_hosts
             COMMAND "${corbel_command}" run -n 3 --workers 1 --log off -- $<TARGET_FILE:comm_fuzzer> 20000 ${hosts})
    set_tests_properties(
      comm_fuzzer.${hosts}_hosts PROPERTIES TIMEOUT ${test_seconds} LABELS core
      ENVIRONMENT "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run;CORBEL_TEST_HOSTS=${hosts}"
      PASS_REGULAR_EXPRESSION "the job survived" FAIL_REGULAR_EXPRESSION "Sanitizer;runtime error")
  endforeach()
endif()
