corbel_test_program(soak_job collectives.cpp dense_arrays.cpp irregular.cpp planted_faults.cpp soak_job.cpp
                    synchronisation.cpp task_tree.cpp transfers.cpp)
target_include_directories(soak_job PRIVATE "${PROJECT_SOURCE_DIR}")
# As one file, the headers are compiled once.
set_target_properties(soak_job PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(soak_job PRIVATE -O1)
add_dependencies(soak_job corbel_cli)

foreach(shape "1_locale 1 2 auto 1" "3_locales_shuffled 3 2 auto 1 --shuffle random" "2_locales_ofi 2 1 ofi 1"
              "4_locales_2_hosts 4 2 auto 2 --shuffle random")
  separate_arguments(shape)
  list(POP_FRONT shape name locales workers transport hosts)
  corbel_add_test(NAME soak.${name} COMMAND soak_job --seed ${locales} --rounds 60
                  LOCALES ${locales} WORKERS ${workers} TRANSPORT ${transport} OPTIONS ${shape})
  set_tests_properties(soak.${name} PROPERTIES TIMEOUT ${test_seconds} LABELS core PROCESSORS 1
                       ENVIRONMENT "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run;CORBEL_TEST_HOSTS=${hosts}")
endforeach()

if(TARGET corbel_watch)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  add_test(NAME soak.detectors COMMAND Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/detectors_test.py")
  set_tests_properties(soak.detectors PROPERTIES TIMEOUT 240 LABELS whole
                       ENVIRONMENT "CORBEL_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tools")
endif()
