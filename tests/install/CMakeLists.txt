# Tests of the installed tree, as a program outside the checkout sees it. They have nothing to gain from a sanitizer.
if(CORBEL_SANITIZE)
  return()
endif()

find_program(CORBEL_CLANG_C NAMES clang-19 clang)
set(settings
  "SOURCE=${PROJECT_SOURCE_DIR}" "BUILD=${PROJECT_BINARY_DIR}" "WORK=${CMAKE_CURRENT_BINARY_DIR}/work"
  "LIBDIR=${CMAKE_INSTALL_LIBDIR}" "CMAKE=${CMAKE_COMMAND}" "CC=${CMAKE_C_COMPILER}" "CXX=${CMAKE_CXX_COMPILER}"
  "CLANG=${CORBEL_CLANG_C}")

function(corbel_install_test name)
  add_test(NAME install.${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh" ${name})
  set_tests_properties(install.${name} PROPERTIES TIMEOUT 600 LABELS whole ENVIRONMENT "${settings}" ${ARGN})
endfunction()

corbel_install_test(lays_down_a_tree_that_is_then_moved FIXTURES_SETUP installed)
corbel_install_test(product_alone_needs_no_gtest_and_has_no_werror)
corbel_install_test(library_alone_needs_nothing_of_the_command)
corbel_install_test(configuring_names_all_that_is_missing)
corbel_install_test(fetched_corbel_leaves_its_parent_alone)
set(cases
  cmake_builds_a_cpp_program cmake_builds_a_c_only_project pkg_config_builds_a_cpp_program pkg_config_builds_a_c_program
  cmake_gives_gtest_and_corbel_add_test cmake_gives_corbel_add_lint
  cmake_builds_a_fortran_only_project pkg_config_builds_a_fortran_program fc_compiles_and_links_in_two_steps
  coarray_library_exports_every_call_of_gfortran
  library_exports_only_corbel_names library_links_neither_grpc_nor_libfabric
  each_header_compiles_alone each_header_compiles_alone_with_clang)
if(CORBEL_BUILD_AGENT)
  list(APPEND cases command_finds_the_program_that_it_execs)
endif()
foreach(case IN LISTS cases)
  corbel_install_test(${case} FIXTURES_REQUIRED installed)
endforeach()
