corbel_bench_program(comm_corbel SOURCES corbel.cpp USES Corbel::corbel)
corbel_bench_program(comm_mpi SOURCES mpi.cpp USES MPI::MPI_CXX)
