// The put and get rows on MPI: a window that MPI allocated, one passive epoch, and a flush to complete each operation.
#include <mpi.h>

#include "bench/comm/workloads.hpp"

namespace {

template <class Timer>
void with_remote_words(Timer timer) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  bench::require(ranks == 2, "the job has two ranks");
  constexpr int word_bytes = sizeof(std::int64_t);
  std::int64_t* mine = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(bench::words * word_bytes, word_bytes, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&mine),
                   &window);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
  if (rank == 0) {
    timer(
        [window](std::int64_t i, std::int64_t value) {
          MPI_Put(&value, 1, MPI_INT64_T, 1, i, 1, MPI_INT64_T, window);
          MPI_Win_flush(1, window);
        },
        [window](std::int64_t i) {
          std::int64_t value = 0;
          MPI_Get(&value, 1, MPI_INT64_T, 1, i, 1, MPI_INT64_T, window);
          MPI_Win_flush_local(1, window);
          return value;
        });
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int status =
      bench::run_case(argc, argv,
                      {{"put", [] { with_remote_words([](auto put, auto get) { bench::time_put(put, get); }); }},
                       {"get", [] { with_remote_words([](auto put, auto get) { bench::time_get(put, get); }); }}});
  MPI_Finalize();
  return status;
}
