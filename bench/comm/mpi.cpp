// The rows on MPI. One-sided: a window that MPI allocated, one passive epoch, and a flush to complete each operation.
#include <mpi.h>

#include "bench/comm/collectives.hpp"
#include "bench/comm/workloads.hpp"

namespace {

struct mpi_world {
  [[nodiscard]] static int rank() {
    int own = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &own);
    return own;
  }
  [[nodiscard]] static int size() {
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return ranks;
  }
  static void barrier() { MPI_Barrier(MPI_COMM_WORLD); }
  static double sum(double own) { return all_reduce(own, MPI_SUM); }
  static double max(double own) { return all_reduce(own, MPI_MAX); }

  static double all_reduce(double own, MPI_Op op) {
    double result = 0;
    MPI_Allreduce(&own, &result, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
    return result;
  }
};

struct mpi_remote {
  void put(std::int64_t index, std::int64_t value) const { write(index, &value, 1); }
  void put_block(const std::int64_t* source) const { write(bench::words, source, bench::block_words); }
  [[nodiscard]] std::int64_t get(std::int64_t index) const {
    std::int64_t value = 0;
    read(index, &value, 1);
    return value;
  }
  void get_block(std::int64_t* target) const { read(bench::words, target, bench::block_words); }
  [[nodiscard]] std::int64_t fetch_add(std::int64_t index, std::int64_t value) const {
    std::int64_t before = 0;
    MPI_Fetch_and_op(&value, &before, MPI_INT64_T, 1, first + index, MPI_SUM, window);
    MPI_Win_flush_local(1, window);
    return before;
  }

  void write(std::int64_t index, const std::int64_t* source, int count) const {
    MPI_Put(source, count, MPI_INT64_T, 1, first + index, count, MPI_INT64_T, window);
    MPI_Win_flush(1, window);
  }
  void read(std::int64_t index, std::int64_t* target, int count) const {
    MPI_Get(target, count, MPI_INT64_T, 1, first + index, count, MPI_INT64_T, window);
    MPI_Win_flush_local(1, window);
  }

  MPI_Win window = MPI_WIN_NULL;
  std::int64_t first = 0;  // the word of rank 1's part that starts a page
};

template <void (*Time)(const mpi_remote&)>
void on_window() {
  bench::require(mpi_world::size() == 2, "the job has two ranks");
  mpi_remote remote;
  char* own = nullptr;
  MPI_Win_allocate(bench::remote_bytes + bench::page_bytes, sizeof(std::int64_t), MPI_INFO_NULL, MPI_COMM_WORLD,
                   static_cast<void*>(&own), &remote.window);
  std::fill_n(own, bench::remote_bytes + bench::page_bytes, 0);
  const std::size_t padding = -reinterpret_cast<std::uintptr_t>(own) % bench::page_bytes;
  remote.first = static_cast<std::int64_t>(padding / sizeof(std::int64_t));
  MPI_Bcast(&remote.first, 1, MPI_INT64_T, 1, MPI_COMM_WORLD);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, remote.window);
  if (mpi_world::rank() == 0) Time(remote);
  // Rank 1 spins in here, which is what serves the window over tcp.
  mpi_world::barrier();
  MPI_Win_unlock_all(remote.window);
  MPI_Win_free(&remote.window);
}

void ping_pong() {
  bench::require(mpi_world::size() == 2, "the job has two ranks");
  const int other = 1 - mpi_world::rank();
  const auto send = [other](std::int64_t number) { MPI_Send(&number, 1, MPI_INT64_T, other, 0, MPI_COMM_WORLD); };
  const auto receive = [other] {
    std::int64_t number = 0;
    MPI_Recv(&number, 1, MPI_INT64_T, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return number;
  };
  if (other == 0) {
    for (std::int64_t number = receive(); number >= 0; number = receive()) send(number + 1);
    return;
  }
  bench::time_round_trip([&](std::int64_t number) {
    send(number);
    return receive();
  });
  send(-1);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int status = bench::run_case(argc, argv,
                                     {{"put", on_window<bench::time_put>},
                                      {"get", on_window<bench::time_get>},
                                      {"fetch-add", on_window<bench::time_fetch_add>},
                                      {"put-block", on_window<bench::time_block_put>},
                                      {"barrier", [] { bench::time_barrier(mpi_world()); }},
                                      {"all-reduce", [] { bench::time_all_reduce(mpi_world()); }},
                                      {"ping-pong", ping_pong}});
  MPI_Finalize();
  return status;
}
