# One test fills a locale up to its limit.
corbel_job_test(arrays DISTRIBUTED OPTIONS --memory-limit 256M
                SOURCES array_test.cpp checked_view_test.cpp distribution_test.cpp element_test.cpp halo_test.cpp
                        fast_path_test.cpp slice_test.cpp)
# It sets a macro before the headers.
set_source_files_properties(checked_view_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

find_package(rapidcheck REQUIRED)
corbel_job_test(random_arrays DISTRIBUTED SOURCES property_test.cpp)
target_link_libraries(random_arrays PRIVATE rapidcheck)
# Every access through a view is checked there, as in a debug build.
target_compile_definitions(random_arrays PRIVATE CORBEL_CHECK_VIEWS=1)
# The usual numbers of locales are prime, and so never make a grid of two dimensions.
add_test(NAME random_arrays.6_locales_in_a_grid COMMAND "${corbel_command}" run -n 6 --workers 1 -- $<TARGET_FILE:random_arrays>)
set_tests_properties(random_arrays.6_locales_in_a_grid PROPERTIES TIMEOUT ${test_seconds} LABELS core
                     ENVIRONMENT "CORBEL_RUN_DIR=${PROJECT_BINARY_DIR}/tests/run;CORBEL_TEST_HOSTS=2")

find_package(PkgConfig REQUIRED)
pkg_check_modules(blas REQUIRED IMPORTED_TARGET blas)
corbel_job_test(array_operations DISTRIBUTED SOURCES accumulator_test.cpp blas_test.cpp print_test.cpp reduce_test.cpp
                                                     sparse_test.cpp)
set_source_files_properties(accumulator_test.cpp PROPERTIES COMPILE_OPTIONS -O3)
target_link_libraries(array_operations PRIVATE PkgConfig::blas)

# Debian's NumPy is for Debian's Python, which need not be the first on the path.
find_program(CORBEL_NUMPY_PYTHON python3 HINTS /usr/bin REQUIRED DOC "A Python that has NumPy, for the tests")
corbel_job_test(array_files DISTRIBUTED SOURCES npy_test.cpp)
target_link_libraries(array_files PRIVATE corbel_test_process)
target_compile_definitions(array_files PRIVATE NUMPY_PYTHON="${CORBEL_NUMPY_PYTHON}")

add_library(loop_bodies OBJECT loop_bodies.cpp)
target_link_libraries(loop_bodies PRIVATE Corbel::corbel)
expect_refusals(loop_bodies ACCUMULATORS "Take it by reference")
expect_refusals(loop_bodies INTENTS "corbel::in")

add_subdirectory(irregular)
