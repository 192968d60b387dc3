# The fuzzer holds the runtime itself, so that the linker can put confine.cpp around these five of its functions.
add_executable(comm_fuzzer collectives.cpp confine.cpp fuzzer.cpp seeds.cpp workloads.cpp)
target_link_libraries(comm_fuzzer PRIVATE corbel_internals)
foreach(symbol 11own_addressE11corbel_gptrm 19require_own_addressE11corbel_gptrm 9from_codeENS1_8code_refE
               15from_short_codeEj 9assembler3addESt17basic_string_viewIcSt11char_traitsIcEE)
  target_link_options(comm_fuzzer PRIVATE "LINKER:--wrap=_ZN6corbel2rt4comm${symbol}")
endforeach()

function(fuzzer_test shape seed environment)
  add_test(NAME comm_fuzzer.${shape}
           COMMAND "${corbel_command}" run -n 3 --workers 1 --log off ${ARGN} -- $<TARGET_FILE:comm_fuzzer> 20000 ${seed})
  set_tests_properties(comm_fuzzer.${shape} PROPERTIES TIMEOUT ${test_seconds} LABELS core
                       ENVIRONMENT "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run;${environment}"
                       PASS_REGULAR_EXPRESSION "the job survived" FAIL_REGULAR_EXPRESSION "Sanitizer;runtime error")
endfunction()

# ThreadSanitizer would rightly report the races of damaged messages that write where they like.
if(NOT CORBEL_SANITIZE MATCHES "thread")
  fuzzer_test(1_host 1 CORBEL_TEST_HOSTS=1)
  fuzzer_test(2_hosts 2 CORBEL_TEST_HOSTS=2)
  fuzzer_test(ofi 4 CORBEL_TEST_HOSTS=1 --transport ofi)
  # Keys are recalled and given back only where the provider pins pages.
  set(pinning "LD_LIBRARY_PATH=$<TARGET_FILE_DIR:mock_fabric>" "CORBEL_TEST_FABRIC=verbs,local,virt,allocated,prov_key")
  fuzzer_test(2_hosts_pinned 3 "CORBEL_TEST_HOSTS=2;${pinning}" --provider verbs)
endif()
