# The tests mirror the source tree. Those labelled "core" also run under the sanitizers.

include(GoogleTest)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
set(corbel_command "${PROJECT_BINARY_DIR}/bin/corbel")
set(test_seconds 120)

add_library(corbel_test_process STATIC support/process.cpp)
target_include_directories(corbel_test_process PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_definitions(corbel_test_process PUBLIC CORBEL_COMMAND="${corbel_command}"
                                                      CORBEL_TEST_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")

# A program that tests start, as CORBEL_TEST_BIN "/NAME".
function(corbel_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Corbel::corbel Threads::Threads)
endfunction()

# GoogleTest cases that run outside any job, each in a process of its own. They may use the runtime's internals.
#   corbel_plain_test(NAME [CORE] SOURCES file... [USES library...])
function(corbel_plain_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "CORE" "" "SOURCES;USES")
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_USES} corbel_test_process corbel_internals GTest::gmock_main)
  set(label whole)
  if(test_CORE)
    set(label core)
  elseif(CORBEL_SANITIZE)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
  gtest_discover_tests(${name} TEST_PREFIX "${name}." DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES TIMEOUT ${test_seconds} LABELS ${label})
endfunction()

# GoogleTest cases that run as the main task of locale 0 of a real job, through the public interface. A leak fails it.
#   corbel_job_test(NAME SOURCES file... [DISTRIBUTED] [OPTIONS option of `corbel run`...])
# A local test runs at several worker counts and shuffled; a distributed one at 1, 2 and 5 locales on both transports,
# and with both at once.
function(corbel_job_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "DISTRIBUTED" "" "SOURCES;OPTIONS")
  add_executable(${name} ${test_SOURCES})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE Corbel::gtest GTest::gmock Threads::Threads)
  if(test_DISTRIBUTED)
    set(shapes "1_locale -n 1 --workers 2"
               "2_locales_shm -n 2 --workers 1" "2_locales_ofi -n 2 --workers 1 --transport ofi"
               "5_locales_shm -n 5 --workers 2" "5_locales_ofi -n 5 --workers 2 --transport ofi"
               "3_locales_shuffled -n 3 --workers 2 --shuffle random" "5_locales_2_hosts -n 5 --workers 1")
  else()
    set(shapes "1_worker -n 1 --workers 1" "2_workers -n 1 --workers 2" "5_workers -n 1 --workers 5"
               "3_workers_shuffled -n 1 --workers 3 --shuffle random")
  endif()
  foreach(shape IN LISTS shapes)
    separate_arguments(shape)
    list(POP_FRONT shape suffix)
    set(environment "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run")
    if(suffix MATCHES "([0-9]+)_hosts$")
      list(APPEND environment "CORBEL_TEST_HOSTS=${CMAKE_MATCH_1}")
    endif()
    list(POP_FRONT shape flag locales)
    corbel_add_test(NAME ${name}.${suffix} COMMAND ${name} LOCALES ${locales} OPTIONS ${shape} ${test_OPTIONS})
    # The shapes are meant to be oversubscribed.
    set_tests_properties(${name}.${suffix} PROPERTIES TIMEOUT ${test_seconds} LABELS core ENVIRONMENT "${environment}"
                                                      PROCESSORS 1)
  endforeach()
endfunction()

if(CMAKE_CROSSCOMPILING_EMULATOR)
  include(emulated/emulated.cmake)
  return()
endif()

foreach(part base boot telemetry leakcheck mem task comm array jit gpu profile job coarray lowering cli
             lint install docs release limits soak)
  add_subdirectory(${part})
endforeach()
add_subdirectory(fuzz)
add_subdirectory(scarcity)
if(CORBEL_BUILD_AGENT)
  add_subdirectory(agent)
endif()
