corbel_bench_program(triad_corbel SOURCES corbel.cpp USES Corbel::corbel)
corbel_bench_program(triad_openmp SOURCES openmp.cpp USES OpenMP::OpenMP_CXX)
corbel_bench_program(triad_mpi SOURCES mpi.cpp USES MPI::MPI_CXX)
