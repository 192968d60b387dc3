# --leaks stacks and --leaks all. The programs are built as users build theirs, with no sanitizer and no frame pointers.

corbel_plain_test(stack_test CORE SOURCES stack_test.cpp)
target_compile_options(stack_test PRIVATE -O2)

set(plugins FIRST_PLUGIN="$<TARGET_FILE:leak_first_plugin>" SECOND_PLUGIN="$<TARGET_FILE:leak_second_plugin>")
foreach(plugin "first;256" "second;512")
  list(POP_FRONT plugin name bytes)
  add_library(leak_${name}_plugin MODULE plugin.c)
  target_compile_definitions(leak_${name}_plugin PRIVATE NAME=${name}_plugin FRAME_BYTES=${bytes})
  set_target_properties(leak_${name}_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endforeach()

# leak_program(NAME SOURCE [LIBRARY...])
function(leak_program name source)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${name} PRIVATE ${plugins})
  target_compile_options(${name} PRIVATE -g1)
  target_link_libraries(${name} PRIVATE ${ARGN} Threads::Threads ${CMAKE_DL_LIBS})
  add_dependencies(${name} leak_first_plugin leak_second_plugin)
endfunction()

leak_program(leak_job job_scenarios.cpp Corbel::corbel)
corbel_plain_test(leak_stacks CORE SOURCES stacks_mode_test.cpp)
target_compile_definitions(leak_stacks PRIVATE CORBEL_LEAK_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")
add_dependencies(leak_stacks leak_job corbel_cli)

# A sanitizer has a malloc of its own. An emulator has no ptrace, and cannot run what a shell starts.
if(CORBEL_SANITIZE OR CMAKE_CROSSCOMPILING_EMULATOR)
  return()
endif()

leak_program(corpus_leaking corpus/leaking.cpp)
leak_program(corpus_seeming corpus/seeming.cpp)
leak_program(corpus_tasks corpus/tasks.cpp Corbel::corbel)
add_custom_target(leak_corpus DEPENDS corpus_leaking corpus_seeming corpus_tasks corbel_cli)

leak_program(leak_unaware plain_scenarios.cpp)
# Or Clang would take out the calls that must fail, and assume that they had not.
target_compile_options(leak_unaware PRIVATE -fno-builtin)
leak_program(leak_parent parent_scenarios.cpp)
leak_program(leak_own_new own_new.cpp)
leak_program(leak_listened listened.cpp Corbel::gtest)

corbel_plain_test(leak_all SOURCES all_mode_test.cpp children_test.cpp corpus_test.cpp)
target_compile_definitions(leak_all PRIVATE CORBEL_LEAK_SOURCES="${CMAKE_CURRENT_SOURCE_DIR}"
                                            CORBEL_PRELOAD="$<TARGET_FILE:corbel_preload>")
add_dependencies(leak_all leak_corpus leak_unaware leak_parent leak_own_new leak_listened leak_job corbel_caf)
