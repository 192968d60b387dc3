corbel_test_program(lowering_contracts contracts.c)
corbel_plain_test(lowering CORE SOURCES lowering_test.cpp)
target_compile_definitions(lowering PRIVATE CORBEL_SOURCE="${PROJECT_SOURCE_DIR}"
                                            CORBEL_EXAMPLE_BIN="${PROJECT_BINARY_DIR}/bin")
add_dependencies(lowering corbel_cli lowering_contracts lowering_task lowering_loop lowering_on lowering_array
                 lowering_scope_exit lowering_error lowering_assign)
