foreach(part access aggregate fuzz hosts ofi team)
  add_subdirectory(${part})
endforeach()

corbel_job_test(comm DISTRIBUTED SOURCES forms_test.cpp remote_test.cpp)

corbel_test_program(comm_scenarios scenarios.cpp)
target_include_directories(comm_scenarios PRIVATE "${PROJECT_SOURCE_DIR}")
corbel_plain_test(comm_parts CORE SOURCES parts_test.cpp job_test.cpp)
add_dependencies(comm_parts comm comm_scenarios)

if(NOT CORBEL_SANITIZE)
  corbel_test_program(comm_scale_job scale_job.cpp)
  corbel_plain_test(comm_scale SOURCES scale_test.cpp)
  add_dependencies(comm_scale comm_scale_job)
endif()

add_library(comm_captures OBJECT captures.cpp)
target_link_libraries(comm_captures PRIVATE Corbel::corbel)

function(expect_refusals target group remedy)
  get_target_property(source ${target} SOURCES)
  string(TOLOWER ${group} name)
  add_test(NAME ${target}.refused_${name}_name_the_remedy
           COMMAND "${CMAKE_COMMAND}" "-Dcompiler=${CMAKE_CXX_COMPILER}" -Dgroup=${group} "-Dremedy=${remedy}"
                   "-Dsource=${CMAKE_CURRENT_SOURCE_DIR}/${source}"
                   -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/expect_refusals.cmake")
  set_tests_properties(${target}.refused_${name}_name_the_remedy PROPERTIES TIMEOUT ${test_seconds} LABELS whole)
endfunction()
expect_refusals(comm_captures CAPTURES "corbel::with")
expect_refusals(comm_captures ARGUMENTS "corbel::serializer")
expect_refusals(comm_captures BODIES "must not be mutable")
