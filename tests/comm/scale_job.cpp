// A job for scale_test.cpp. It does what every program does, and prints the most that one locale then holds: KiB of
// memory, descriptors, and mappings of shared memory.
#include <corbel/job.hpp>
#include <corbel/reduce.hpp>
#include <corbel/remote.hpp>
#include <corbel/team.hpp>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <string>

namespace {

// Without the pages of files, and with its part of each page that it shares. A fault on shared memory also maps the
// pages nearby that other locales have touched so far, so to count those whole would measure the order of the locales.
std::int64_t resident_kib() {
  std::ifstream status("/proc/self/smaps_rollup");
  std::int64_t total = 0;
  for (std::string field; status >> field;) {
    std::int64_t kib = 0;
    if ((field == "Pss_Anon:" || field == "Pss_Shmem:") && status >> kib) total += kib;
  }
  return total;
}

std::int64_t shared_mappings() {
  std::ifstream maps("/proc/self/maps");
  std::int64_t count = 0;
  for (std::string line; std::getline(maps, line);) count += line.find("/memfd:") != std::string::npos ? 1 : 0;
  return count;
}

std::int64_t open_descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

void pass_a_value_round_and_measure() {
  const corbel::team all = corbel::world();
  const auto inboxes = all.allocate<int>(1);
  const int next = (all.rank() + 1) % all.size();
  inboxes[next].put(next);
  all.barrier();
  if (inboxes[all.rank()].get() != all.rank()) throw std::runtime_error("a put was lost");
  const std::int64_t kib = all.all_reduce(resident_kib(), corbel::maximum());
  const std::int64_t descriptors = all.all_reduce(open_descriptors(), corbel::maximum());
  const std::int64_t mappings = all.all_reduce(shared_mappings(), corbel::maximum());
  all.deallocate(inboxes);
  if (all.rank() == 0) std::cout << kib << ' ' << descriptors << ' ' << mappings << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [] { corbel::coforall_locales([] { pass_a_value_round_and_measure(); }); });
}
