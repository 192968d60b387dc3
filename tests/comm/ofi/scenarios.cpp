// Whole jobs, which provider_test.cpp starts over real and strict providers. The first argument picks one.
#include <arpa/inet.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <corbel/corbel.hpp>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "tests/comm/remote_block.hpp"

namespace {

using corbel::global_ptr;
using corbel::test::remote_block;
using word = std::int64_t;

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

void check(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(std::string("it is not true that ") + what);
}

// Its period is prime, so that data in the wrong place never looks right.
void fill(std::span<char> bytes, std::size_t seed) {
  for (char& each : bytes) each = static_cast<char>(seed++ % 251);
}

// The owner reads its memory itself, so a put and a get that go astray together are caught too.
void put_and_get(global_ptr<char> far, std::span<const char> source, std::span<char> target) {
  far.put(source);
  const auto hash = [](std::span<const char> bytes) {
    return std::hash<std::string_view>()({bytes.data(), bytes.size()});
  };
  check(corbel::on(far.locale(), [far, hash, bytes = source.size()] { return hash({far.local(), bytes}); }) ==
            hash(source),
        "a put arrives");
  std::ranges::fill(target, 0);
  far.get(target);
  check(std::ranges::equal(source, target), "a get returns what was put");
}

void use_locale(int locale) {
  std::string sent(100'000, ' ');
  std::string got = sent;
  fill(sent, static_cast<std::size_t>(locale));
  const remote_block<char> block(locale, sent.size());
  put_and_get(block.ptr(), sent, got);
  check(corbel::on(locale, corbel::with(sent), [](std::string text) { return text; }) == sent, "a message comes back");
}

// Each locale adds to a word of each, its own included.
void use_all() {
  for (int locale = 0; locale < corbel::num_locales(); ++locale) {
    use_locale(locale);
    const remote_block<word> counter(locale);
    corbel::coforall_locales([counter = counter.ptr()] {
      for (int round = 0; round < 10; ++round) counter.fetch_add(1);
    });
    check(counter.ptr().get() == 10 * corbel::num_locales(), "no addition is lost");
  }
}

void transfer_from_anywhere() {
  constexpr std::size_t most = 5 * mebibyte + 3;
  const remote_block<char> far(1, most + 8);
  const remote_block<char> heap(0, 2 * most + 8);
  std::vector<char> outside(2 * most + 8);
  std::size_t seed = 0;
  for (const std::size_t bytes : {std::size_t{1}, std::size_t{16'384}, std::size_t{16'385}, most}) {
    for (char* const local : {heap.ptr().local() + 5, outside.data() + 1}) {
      fill({local, bytes}, ++seed);
      put_and_get(far.ptr() + 3, {local, bytes}, {local + bytes, bytes});
    }
  }
  static constexpr std::array<char, 40'000> read_only{1, 2, 3};
  std::array<char, read_only.size()> on_stack{};
  put_and_get(far.ptr(), read_only, on_stack);
  // Messages on both sides of each limit for injection.
  for (std::size_t bytes = 0; bytes < 300; bytes += 4) {
    const std::string sent(bytes, 'm');
    check(corbel::on(1, corbel::with(sent), [](std::string text) { return text; }) == sent, "a message comes back");
  }
}

constexpr std::size_t purged_bytes = 9 * mebibyte;

global_ptr<char> allocate_on_1() {
  return corbel::on(1, [] { return corbel::to_global(static_cast<char*>(corbel::allocate(purged_bytes))); });
}

void use_from(int locale, global_ptr<char> block, std::size_t seed) {
  corbel::on(locale, [block, seed] {
    std::vector<char> both(2 * purged_bytes);
    fill(std::span(both).first(purged_bytes), seed);
    put_and_get(block, std::span(both).first(purged_bytes), std::span(both).last(purged_bytes));
  });
}

// Returns whether the middle of the block, which shares no piece with another, went back to the system.
bool free_and_purge(global_ptr<char> block) {
  return corbel::on(1, [block] {
    const auto page = static_cast<std::uintptr_t>(::getpagesize());
    const auto middle = reinterpret_cast<std::uintptr_t>(block.local() + purged_bytes / 2) / page * page;
    corbel::deallocate(block.local());
    corbel_release_memory();
    unsigned char resident = 1;
    return ::mincore(reinterpret_cast<void*>(middle), 1, &resident) == 0 && (resident & 1U) == 0;
  });
}

// Meanwhile other tasks use a word that shares a piece with what is purged.
void purge_and_use_again() {
  const remote_block<word> neighbour(1);
  std::atomic<bool> done{false};
  auto busy = corbel::async([&] {
    for (word round = 0; !done; ++round) {
      neighbour.ptr().put(round);
      check(neighbour.ptr().fetch_add(1) == round && neighbour.ptr().get() == round + 1, "a neighbour stays in reach");
      corbel::yield();
    }
  });
  bool went_back = true;
  for (std::size_t round = 0; round < 3; ++round) {
    const global_ptr<char> block = allocate_on_1();
    for (const int user : {0, 2}) use_from(user, block, round + static_cast<std::size_t>(user));
    went_back = free_and_purge(block) && went_back;
  }
  done = true;
  busy.get();
  check(went_back, "freed memory goes back to the system");
}

// Stops a locale for as long as it lives.
class stopped_process {
 public:
  explicit stopped_process(pid_t pid) : pid_(pid) {
    ::kill(pid, SIGSTOP);
    corbel::wait_until([pid] {
      std::string status;
      std::getline(std::ifstream("/proc/" + std::to_string(pid) + "/stat"), status);
      return status.find(") T ") != std::string::npos;
    });
  }
  stopped_process(const stopped_process&) = delete;
  stopped_process& operator=(const stopped_process&) = delete;
  ~stopped_process() { ::kill(pid_, SIGCONT); }

 private:
  pid_t pid_;
};

void purge_while_a_borrower_is_stopped() {
  global_ptr<char> block = allocate_on_1();
  use_from(2, block, 1);
  {
    const stopped_process borrower(corbel::on(2, [] { return ::getpid(); }));
    check(!free_and_purge(block), "pages stay while a peer has their key");
    block = allocate_on_1();
    use_from(0, block, 2);
  }
  use_from(2, block, 3);
  check(free_and_purge(block), "freed memory goes back once the peer answers");
}

// Locale 0 has more for locale 1 than any queue holds, and must still reach locale 2.
template <bool Connected>
void go_on_beside_a_stopped_peer() {
  const auto lent = corbel::on(2, [] {
    return corbel::on(1, [] {
      struct found {
        pid_t pid;
        global_ptr<char> block;
      };
      return found{::getpid(), corbel::to_global(static_cast<char*>(corbel::allocate(mebibyte)))};
    });
  });
  const global_ptr<char> block = lent.block;
  const std::string load(mebibyte / 4, 'x');
  if (Connected) block.put(load);
  constexpr int senders = 150;
  std::atomic<int> started{0};
  std::atomic<int> finished{0};
  corbel::sync([&](corbel::scope& tasks) {
    const stopped_process peer(lent.pid);
    for (int each = 0; each < senders; ++each) {
      tasks.begin([&, each] {
        ++started;
        if (each % 15 != 0) block.put(load);
        corbel::on(1, corbel::with(load.substr(0, each % 15 == 0 ? load.size() : 1)), [](const std::string&) {});
        ++finished;
      });
    }
    corbel::wait_until([&] { return started == senders; });
    use_locale(2);
    check(finished == 0, "the stopped peer was waited for");
  });
  corbel::on(1, [block] { corbel::deallocate(block.local()); });
}

// Prints what locale 1 is told when locale 0 can pin no more. Locale 0's own transfers must then still work.
void run_out_of_locked_memory() {
  static constexpr std::size_t bytes = 16 * mebibyte;
  const remote_block<char> block(0, bytes);
  corbel::on(1, [block = block.ptr()] {
    std::vector<char> all(bytes);
    for (const auto& [first, count] : {std::pair(std::size_t{0}, bytes), {bytes - 1, 1}}) {
      try {
        (block + static_cast<std::ptrdiff_t>(first)).get(std::span(all).first(count));
      } catch (const std::exception& refused) {
        std::cout << refused.what() << std::endl;
      }
    }
  });
  const remote_block<char> far(1, 3 * mebibyte);
  std::vector<char> both(6 * mebibyte);
  fill(both, 1);
  put_and_get(far.ptr(), std::span(both).first(3 * mebibyte), std::span(both).last(3 * mebibyte));
}

// Prints where locale 1 listens, and uses all locales after each line of input.
void show_ports() {
  std::cout << corbel::on(1, [] {
    std::string all;
    for (int fd = 0; fd < 1024; ++fd) {
      int listens = 0;
      socklen_t size = sizeof listens;
      if (::getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) != 0 || listens == 0) continue;
      sockaddr_in own{};
      size = sizeof own;
      if (::getsockname(fd, reinterpret_cast<sockaddr*>(&own), &size) != 0 || own.sin_family == AF_UNIX) continue;
      all += std::string(own.sin_family == AF_INET ? ::inet_ntoa(own.sin_addr) : "other") + ":" +
             std::to_string(ntohs(own.sin_port));
    }
    return all;
  }) << std::endl;
  for (std::string input; std::getline(std::cin, input);) {
    use_all();
    std::cout << "done" << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios{{"use", use_all},
                                                    {"anywhere", transfer_from_anywhere},
                                                    {"purge", purge_and_use_again},
                                                    {"stopped-borrower", purge_while_a_borrower_is_stopped},
                                                    {"stopped", go_on_beside_a_stopped_peer<true>},
                                                    {"stopped-early", go_on_beside_a_stopped_peer<false>},
                                                    {"memlock", run_out_of_locked_memory},
                                                    {"ports", show_ports}};
  return corbel::run(argc, argv, [&] { scenarios.at(argc > 1 ? argv[1] : "")(); });
}
