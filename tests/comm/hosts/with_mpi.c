/* A program that uses both MPI and Corbel. Its argument orders their starts and stops: M and C start, m and c stop. */
#include <corbel/corbel.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char** argv) {
  int has_mpi = 0;
  int rank = -1;
  int sum = -1;
  for (const char* step = argv[1]; *step != '\0'; ++step) {
    if (*step == 'M') has_mpi = MPI_Init(&argc, &argv) == MPI_SUCCESS;
    if (*step == 'm') has_mpi = MPI_Finalize() != MPI_SUCCESS;
    if ((*step == 'C' && corbel_init() != CORBEL_OK) || (*step == 'c' && corbel_finalize() != CORBEL_OK)) {
      fprintf(stderr, "%s\n", corbel_last_error()->message);
      return 1;
    }
    if (has_mpi) {
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
  }
  printf("rank %d is locale %d of %d, sum %d\n", rank, corbel_here(), corbel_num_locales(), sum);
  return 0;
}
