// Each image has a board in its heap: its state, and then a counter for each image, all on cache lines of their own.
#include "backends/coarray/image.hpp"

#include <corbel/corbel.h>
#include <sched.h>
#include <sys/random.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "backends/coarray/coarray.hpp"
#include "backends/coarray/compiler.hpp"
#include "backends/coarray/statement.hpp"
#include "backends/coarray/team.hpp"

// Null unless the program uses OpenMP.
extern "C" [[gnu::weak]] void omp_set_num_threads(int count);

namespace corbel::caf {
namespace {

constexpr std::size_t line_bytes = 64;

struct introduction {
  corbel_gptr board;
  std::uint64_t seed;
};

struct job_view {
  std::vector<introduction> images;
  // Relaxed: each is a value that stands alone and changes once.
  std::vector<std::atomic<image_state>> known_states;
  void* own_board = nullptr;
  pid_t process = ::getpid();
  bool has_ended = false;
};

// Never destroyed: other threads may use it while the process exits.
job_view* job = nullptr;

// OpenMP has counted the cores when it was loaded, before the images of this host divided them.
void give_openmp_own_cores() noexcept {
  cpu_set_t own;
  if (omp_set_num_threads == nullptr || std::getenv("OMP_NUM_THREADS") != nullptr) return;
  if (corbel_num_locales() > 1 && ::sched_getaffinity(0, sizeof own, &own) == 0) omp_set_num_threads(CPU_COUNT(&own));
}

// CALL EXIT(0), and the end of a main program in another language, count as normal termination.
void end_at_exit(int status, void* /*unused*/) {
  if (status == 0 && ::getpid() == job->process && corbel_this_worker() == 0) end_image(image_state::stopped);
}

void join_job() {
  check(corbel_init());
  const auto count = static_cast<std::size_t>(corbel_num_locales());
  job = new job_view{std::vector<introduction>(count), std::vector<std::atomic<image_state>>(count)};
  const corbel_site site = corbel_site_at("(coarray start)", 0, nullptr);
  check(corbel_allocate_zeroed(&job->own_board, (1 + count) * line_bytes, line_bytes, site));
  introduction own{corbel_to_global(job->own_board), 0};
  if (::getrandom(&own.seed, sizeof own.seed, 0) < 0) refuse("the system gives no random bytes");
  check(corbel_team_all_gather(corbel_world(), job->images.data(), nullptr, &own, sizeof own, site));
  form_initial_team();
  give_openmp_own_cores();
  ::on_exit(end_at_exit, nullptr);
}

void free_all(void* /*unused*/) {
  free_remaining_coarrays();
  corbel_deallocate(job->own_board);
}

}  // namespace

void start_image(const void* code) noexcept {
  if (job != nullptr) return;
  execute({"start", corbel_site_of_call(code)}, [&] {
    identify_compiler(code);
    join_job();
  });
}

void end_image(image_state state) noexcept {
  if (job == nullptr || job->has_ended) return;
  job->has_ended = true;
  const corbel_site site = corbel_site_at("(coarray end)", 0, nullptr);
  execute({"termination", site}, [&] {
    if (corbel_this_worker() != 0)
      refuse("only the image's first thread may stop it\n  Leave the parallel region first.");
    // The board first, so that whoever learns of the end from a collective call finds it there too.
    check(corbel_atomic(corbel_to_global(job->own_board), CORBEL_UINT64, CORBEL_STORE, &state, nullptr, nullptr,
                        CORBEL_BLOCKING, site));
    check(corbel_publish_state(state == image_state::failed ? CORBEL_FAILED : CORBEL_STOPPED));
    check(corbel_finalize_with(free_all, nullptr));
  });
}

void abort_job(int status) noexcept {
  // Or else ERROR STOP 0 would wait for the others on its way out.
  if (job != nullptr) job->has_ended = true;
  corbel_abort(status);
}

image_state known_state_of(int locale) noexcept {
  return job->known_states[static_cast<std::size_t>(locale)].load(std::memory_order_relaxed);
}

image_state peek_at_state(int locale, corbel_site site) {
  image_state state = known_state_of(locale);
  if (state != image_state::running) return state;
  const corbel_gptr board = job->images[static_cast<std::size_t>(locale)].board;
  // Where it can be, the question is kept out of the report, since how often it is asked depends on timing.
  void* mapped = nullptr;
  check(corbel_map(board, sizeof state, &mapped, site));
  if (mapped != nullptr) {
    // Acquire: what the image did before its end is then visible.
    state = std::atomic_ref(*static_cast<image_state*>(mapped)).load(std::memory_order_acquire);
  } else {
    check(corbel_get(&state, board, sizeof state, site));
  }
  return state;
}

image_state state_of(int locale, corbel_site site) {
  const image_state state = peek_at_state(locale, site);
  if (state != image_state::running) {
    job->known_states[static_cast<std::size_t>(locale)].store(state, std::memory_order_relaxed);
  }
  return state;
}

void fail_for_state(image_state state, int image) {
  if (state == image_state::failed) fail(stat_failed_image, "image %d has failed", image);
  fail(stat_stopped_image, "image %d has stopped", image);
}

corbel_gptr sync_counter(int owner, int partner) noexcept {
  return corbel_gptr_add(job->images[static_cast<std::size_t>(owner)].board,
                         (1 + partner) * static_cast<std::ptrdiff_t>(line_bytes));
}

std::uint64_t job_seed() noexcept { return job->images.front().seed; }

CAF_ENTRY void _gfortran_caf_init(int* /*argc*/, char*** /*argv*/) noexcept {
  start_image(__builtin_return_address(0));
  conclude_allocation();
  // Static coarrays got their initial values after they were registered.
  const corbel_site site = corbel_site_at("(coarray start)", 0, nullptr);
  execute({"start", site}, [&] { current_team().barrier(site); });
}

CAF_ENTRY void _gfortran_caf_finalize() noexcept { end_image(image_state::ended); }

}  // namespace corbel::caf
