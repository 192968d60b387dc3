// Programs whose profile is known. Each stretch lasts by the wall clock, as samples do, and prints how long it took:
// so the truth is known on a loaded machine too.
#include <poll.h>
#include <sys/time.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <corbel/corbel.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

extern "C" void marked_in_c(void (*work)());
void register_frame(void* tables) asm("__register_frame");

namespace {

using namespace std::chrono_literals;
using corbel::index_t, corbel::reads, corbel::statement, corbel::with, corbel::writes;
using clock_type = std::chrono::steady_clock;

// It is written at exit. Waking the reader now could cost this thread its core, in time that no stretch has measured.
std::FILE* const told = ::fdopen(STDOUT_FILENO, "w");

void tell(const char* name, clock_type::time_point start) {
  std::fprintf(told, "%s %f\n", name, std::chrono::duration<double>(clock_type::now() - start).count());
}

template <class Step>
[[gnu::always_inline]] inline void repeat_for(const char* name, clock_type::duration length, Step step) {
  const clock_type::time_point start = clock_type::now();
  while (clock_type::now() - start < length) step();
  tell(name, start);
}

[[gnu::noinline]] void work(const char* name, clock_type::duration length) {
  repeat_for(name, length, [] {
    for (int turn = 0; turn < 1000; ++turn) asm volatile("");
  });
}

// The statement after each call keeps it from being a tail call.
#define STRETCH(function)                                              \
  [[gnu::noinline]] void function(const clock_type::duration length) { \
    work(#function, length);                                           \
    asm volatile("");                                                  \
  }
STRETCH(small_share)
STRETCH(middle_share)
STRETCH(large_share)
STRETCH(innermost)

void shares() {
  for (int round = 0; round < 2; ++round) {
    small_share(50ms);
    middle_share(150ms);
    large_share(300ms);
  }
}

[[gnu::noinline]] void on_last_locale() {
  corbel::sync([](corbel::scope& tasks) {
    tasks.begin([] { corbel::forall(corbel::range{0, 2}, [](index_t) { innermost(100ms); }); });
  });
  asm volatile("");
}

[[gnu::noinline]] void on_every_locale() {
  if (corbel::here() == corbel::num_locales() / 2) corbel::on(corbel::num_locales() - 1, [] { on_last_locale(); });
  asm volatile("");
}

[[gnu::noinline]] void chain() {
  corbel::coforall_locales([] { on_every_locale(); });
  asm volatile("");
}

[[gnu::noinline]] int fibonacci(int n, bool travels) {
  if (n < 2) return n;
  const auto smaller = [n, travels] { return fibonacci(n - 1, travels); };
  auto one = travels ? corbel::async_on((corbel::here() + 1) % corbel::num_locales(), smaller) : corbel::async(smaller);
  return fibonacci(n - 2, travels) + one.get();
}

void recursion() {
  const bool travels = corbel::num_locales() > 1;
  repeat_for("recursion", 700ms, [&] { fibonacci(travels ? 12 : 20, travels); });
}

void scalars() {
  constexpr auto unit = 150ms;
  {
    const statement mark{writes("a")};
    work("a", unit);
  }
  {
    const statement mark{writes("b"), reads("a")};
    work("b", 2 * unit);
  }
  {
    const statement mark{writes("i")};
    work("i", unit);
  }
  {
    const statement mark{writes("b"), reads("b", std::string("i"))};
  }
  const statement mark{writes("c"), reads("a", "b")};
  work("c", unit);
}

template <class Array>
void busy(const char* name, const Array& written) {
  const statement mark{writes(written)};
  work(name, 5ms);
}

void side_effects() {
  const auto space = corbel::block(corbel::range{0, 40});
  corbel::array<int> a{space, "A"};
  corbel::array<int> b{space, "B"};
  corbel::array<int> c{space, "C"};
  corbel::forall(space, with(corbel::out(a)), [one = b.ref(), other = c.ref()](index_t i, auto to) {
    busy("B", one);
    busy("C", other.slice(corbel::range{0, 20}));
    busy("C", other);
    to(i) = 1;
  });
}

void states() {
  corbel::array<std::int64_t> table{corbel::block(corbel::range{0, 2}), "table"};
  corbel::array<std::int64_t> log{table.domain(), "log"};
  repeat_for("get", 200ms, [from = table.ref()] {
    for (int turn = 0; turn < 100; ++turn) static_cast<void>(from.get(1));  // line: get
  });
  repeat_for("put", 200ms, [to = log.ref()] {
    for (int turn = 0; turn < 100; ++turn) to.put(1, turn);  // line: put
  });
  log.fetch_add(1, 0);  // or a sample at the very start of the next would find the last put still noted
  repeat_for("atomic", 200ms, [to = log.ref()] {
    for (int turn = 0; turn < 100; ++turn) to.fetch_add(1, turn);  // line: atomic
  });
  corbel::sparse_array<int> kept{corbel::range{0, 1}, "kept"};
  kept.add_indices(std::array<index_t, 1>{0});
  corbel::forall(std::as_const(kept), [](index_t, int) {});  // line: reader
  for (const index_t i : table.domain().local_indices()) table.put(i, 1);
  repeat_for("allocate", 200ms, [] {
    for (int turn = 0; turn < 100; ++turn) corbel::deallocate(corbel::allocate(1 << 20));  // line: allocate
  });
  repeat_for("malloc", 200ms, [] {
    for (int turn = 0; turn < 100; ++turn) {
      void* volatile block = std::malloc(1 << 16);  // line: malloc
      std::free(block);
    }
  });
  repeat_for("create", 200ms, [&] { const corbel::array<int> scratch{table.domain(), "scratch"}; });
  corbel::latch done(1);
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin([&] {
      corbel::sleep_for(200ms);  // line: sleep
      done.count_down();
    });
    done.wait();  // line: latch
  });
  corbel::coforall_locales([space = table.domain()] {
    corbel::forall(corbel::world(), space, [](index_t i) { work("uneven", i * 200ms); });  // line: uneven
    corbel::world().barrier();                                                             // line: barrier
  });
}

volatile std::sig_atomic_t alarms = 0;

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

[[gnu::noinline]] void sleeps() {
  const clock_type::time_point start = clock_type::now();
  require(::usleep(100'000) == 0, "usleep was cut short");
  require(::poll(nullptr, 0, 100) == 0, "poll was cut short");
#if defined(__SANITIZE_THREAD__)
  // The tool holds signals back during select, so that call cannot be resumed.
  const timespec limit{0, 100'000'000};
  require(::nanosleep(&limit, nullptr) == 0, "nanosleep was cut short");
#else
  timeval limit{0, 100'000};
  require(::select(0, nullptr, nullptr, nullptr, &limit) == 0, "select was cut short");
#endif
  require(clock_type::now() - start >= 300ms, "the sleeps were too short");

  // It repeats, since one that comes before the call is lost, with or without a profile.
  std::signal(SIGALRM, [](int) { alarms = 1; });
  const itimerval regularly{{0, 50'000}, {0, 50'000}};
  ::setitimer(ITIMER_REAL, &regularly, nullptr);
  require(::poll(nullptr, 0, 60'000) == -1 && errno == EINTR && alarms == 1, "the program's own signal was lost");
  std::signal(SIGALRM, SIG_IGN);
  tell("sleeps", start);
}

[[gnu::noinline]] void descend(int depth) {
  depth == 0 ? innermost(200ms) : descend(depth - 1);
  asm volatile("");
}

// It calls itself from eight places, in every order.
[[gnu::noinline]] void interpret(int depth, std::uint64_t choices) {
  if (depth == 0) {
    for (int turn = 0; turn < 1000; ++turn) asm volatile("");
    return;
  }
#define PLACE(number)                      \
  if (choices % 8 == (number)) {           \
    interpret(depth - 1, choices / 8);     \
    asm volatile("nop /* " #number " */"); \
  }
  PLACE(0) PLACE(1) PLACE(2) PLACE(3) PLACE(4) PLACE(5) PLACE(6) PLACE(7)
}

void many_orders() {
  std::uint64_t choices = 1;
  repeat_for("orders", 500ms, [&] { interpret(12, (choices = (choices * 6364136223846793005) + 1) >> 20U); });
}

// Once a JIT has registered code, the compiler's unwinder takes a lock.
void unwinds_beside_a_jit() {
  static std::array<char, 16> code{};
  // One common record, one for the code, and the end.
  alignas(8) static std::array<std::uint32_t, 11> tables{12, 0, 0x7801'0001, 16, 20, 20, 0, 0, sizeof code, 0, 0};
  const void* const start = code.data();
  std::memcpy(&tables[6], static_cast<const void*>(&start), sizeof start);
  register_frame(tables.data());
  repeat_for("unwinding", 300ms,
             [] { _Unwind_Backtrace([](_Unwind_Context*, void*) { return _URC_NO_REASON; }, nullptr); });
}

void small_signal_stack() {
  static std::array<char, 65536> room{};
  const stack_t own{&room[room.size() - 4096], 0, 4096};
  require(::sigaltstack(&own, nullptr) == 0, "sigaltstack failed");
  innermost(100ms);
  require(std::ranges::count(room, 0) == std::ssize(room), "a sample was taken on the program's signal stack");
}

void unended_statement() {
  {
    const statement mark{writes("outer")};
    corbel_statement forgotten;
    corbel_statement_begin(&forgotten, nullptr, 0, nullptr, 0, CORBEL_SITE);
    work("outer", 100ms);
  }
  work("unmarked", 400ms);
}

void exits_at_once() {
  innermost(100ms);
  std::atomic<int> absent = corbel::num_workers();
  corbel::coforall(corbel::num_workers(), [&](index_t) {
    // It spins, so that each task has a worker of its own.
    for (--absent; absent != 0;) {
    }
    std::exit(0);
  });
}

void storm() {
  corbel::coforall(100, [&](index_t) {
    repeat_for("storm", 300ms, [&] {
      try {
        corbel::yield();
        throw std::runtime_error("on purpose");
      } catch (const std::runtime_error&) {
        corbel::sleep_for(10us);
      }
    });
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> programs{
      {"shares", shares},
      {"chain", chain},
      {"recursion", recursion},
      {"scalars", scalars},
      {"side-effects", side_effects},
      {"states", states},
      {"sleeps", sleeps},
      {"storm", storm},
      {"input",
       [] {
         pollfd input{STDIN_FILENO, POLLIN, 0};
         std::printf("%d\n", ::getpid());
         std::fflush(stdout);
         require(::poll(&input, 1, 100'000) == 1, "poll was cut short");
       }},
      {"deep", [] { descend(3000); }},
      {"orders", many_orders},
      {"jit", unwinds_beside_a_jit},
      {"signal-stack", small_signal_stack},
      {"unended", unended_statement},
      {"c", [] { marked_in_c([] { work("c", 100ms); }); }},
      {"exit", [] { std::exit((innermost(100ms), 0)); }},
      {"exits", exits_at_once},
  };
  const auto chosen = programs.at(argc == 2 ? argv[1] : "");
  const int status = corbel::run(argc, argv, [chosen] { chosen(); });
  asm volatile("");
  return status;
}
