find_package(TBB REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS fiber context)

corbel_bench_program(task_corbel SOURCES corbel.cpp USES Corbel::corbel)
corbel_bench_program(task_tbb SOURCES tbb.cpp USES TBB::tbb)
corbel_bench_program(task_fiber SOURCES fiber.cpp USES Boost::fiber Boost::context)
corbel_bench_program(task_pthread SOURCES pthread.cpp)
corbel_bench_program(task_libgomp SOURCES openmp.cpp USES OpenMP::OpenMP_CXX)

# libomp would also run GCC's code, but through a layer that imitates libgomp. Clang calls it directly.
find_program(CORBEL_CLANG NAMES clang++-19 clang++ REQUIRED)
find_library(CORBEL_LIBOMP NAMES libomp.so.5 omp REQUIRED)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
separate_arguments(flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}")
set(object "${CMAKE_CURRENT_BINARY_DIR}/openmp_by_clang.o")
add_custom_command(
  OUTPUT "${object}"
  COMMAND "${CORBEL_CLANG}" -std=c++20 ${flags} -fPIE -fopenmp=libomp -I "${PROJECT_SOURCE_DIR}" -MD -MF "${object}.d"
          -c "${CMAKE_CURRENT_SOURCE_DIR}/openmp.cpp" -o "${object}"
  DEPENDS openmp.cpp
  DEPFILE "${object}.d"
  VERBATIM)
corbel_bench_program(task_libomp SOURCES "${object}" USES "${CORBEL_LIBOMP}")
set_target_properties(task_libomp PROPERTIES LINKER_LANGUAGE CXX)
