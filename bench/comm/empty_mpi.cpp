// An empty job, which the runner times from outside. Its argument is the number of ranks that it must have.
#include <mpi.h>

#include <string>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  MPI_Finalize();
  return argc == 2 && std::to_string(ranks) == argv[1] ? 0 : 1;
}
