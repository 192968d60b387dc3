corbel_job_test(comm_access DISTRIBUTED SOURCES access_test.cpp atomic_test.cpp every_operation_test.cpp transfer_test.cpp)
corbel_job_test(comm_litmus DISTRIBUTED SOURCES litmus_test.cpp)

# The provider does the atomics: on the caller's own heap, a near one and a far one.
foreach(program comm_access comm_litmus)
  add_test(NAME ${program}.nic_atomics
           COMMAND "${corbel_command}" run -n 3 --workers 1 --atomics nic --fail-on-leak -- $<TARGET_FILE:${program}>)
  set_tests_properties(${program}.nic_atomics PROPERTIES TIMEOUT ${test_seconds} LABELS core
                       ENVIRONMENT "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run;CORBEL_TEST_HOSTS=2")
endforeach()

# It takes 4 GiB, so it runs alone, and not under the sanitizers.
corbel_test_program(comm_huge_transfer huge_transfer.cpp)
target_include_directories(comm_huge_transfer PRIVATE "${PROJECT_SOURCE_DIR}")
foreach(transport auto ofi)
  add_test(NAME comm_huge_transfer.${transport}
           COMMAND "${corbel_command}" run -n 2 --workers 1 --transport ${transport} -- $<TARGET_FILE:comm_huge_transfer>)
  set_tests_properties(comm_huge_transfer.${transport} PROPERTIES TIMEOUT ${test_seconds} LABELS whole
                       RESOURCE_LOCK gigabytes ENVIRONMENT "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run")
endforeach()
