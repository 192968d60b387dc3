// Feeds damaged packets to locale 0 of a running job. docs/developing.md says how to run it.
//
//   1. The locales make requests of each other, and locale 0 records what it receives.
//   2. Locale 0 makes them again and again, and their answers are damaged on arrival.
//   3. Damaged copies of the recorded messages are injected. What locale 0 sends because of them reaches its real
//   peers.
//   4. The requests must all still succeed.
//
// A damaged message may rightly leave a collective in disarray, so the job ends without corbel_finalize.
#include <corbel/corbel.h>
#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "rt/base/bytes.hpp"
#include "rt/base/hosts.hpp"
#include "rt/base/log.hpp"
#include "rt/comm/dispatch.hpp"
#include "tests/comm/fuzz/mutator.hpp"
#include "tests/comm/fuzz/workloads.hpp"

namespace corbel::fuzz {
namespace {

using rt::comm::assembler;
using rt::comm::fragment_header;
using rt::comm::message_header;
using rt::comm::message_kind;

// The packets of one message.
using input = std::vector<std::string>;

std::mutex tap_mutex;
std::vector<input> seeds;
std::map<std::pair<std::uint32_t, std::uint64_t>, input> fragmented;
std::map<message_kind, std::set<int>> verbs_seen;
mutator answer_damage(0);
std::uint64_t answers_damaged = 0;
std::uint64_t packets_injected = 0;

// The same message in three fragments, out of order.
input in_fragments(message_header header, std::string_view payload) {
  header.is_fragment = 1;
  input packets;
  for (const std::size_t third : {2U, 0U, 1U}) {
    const std::size_t first = payload.size() * third / 3;
    const std::string_view part = payload.substr(first, payload.size() * (third + 1) / 3 - first);
    packets.push_back(
        rt::byte_writer().value(header).value(fragment_header{1, payload.size(), first}).raw(part).take());
  }
  return packets;
}

void record(assembler& in, std::string_view packet) {
  {
    const std::lock_guard hold(tap_mutex);
    rt::byte_reader reader(packet);
    const auto header = reader.value<message_header>();
    const bool is_new = verbs_seen[header.kind].insert(header.verb).second;
    if (header.is_fragment != 0) {
      const auto place = reader.value<fragment_header>();
      if (place.total < 2 * largest_allocation) fragmented[{header.from, place.message}].emplace_back(packet);
    } else if (is_new || header.kind != message_kind::answer) {
      seeds.push_back({std::string(packet)});
      if (is_new && reader.rest().size() >= 3) seeds.push_back(in_fragments(header, reader.rest()));
    }
  }
  deliver(in, packet);
}

// The header stays, so each answer still ends its request.
void damage_answers(assembler& in, std::string_view packet) {
  std::string damaged(packet);
  const auto header = rt::byte_reader(packet).value<message_header>();
  if (header.kind == message_kind::answer && header.is_fragment == 0) {
    const std::lock_guard hold(tap_mutex);
    if (answer_damage.below(3) != 0) {
      answer_damage.damage(damaged, sizeof header);
      ++answers_damaged;
    }
  }
  deliver(in, damaged);
}

void feed(const input& packets) {
  // A new one, since fragments whose message never ends would add up.
  assembler in(corbel_num_locales(), rt::comm::dispatch);
  for (const std::string& packet : packets) {
    inject(in, std::string_view(packet).substr(0, rt::comm::max_packet_bytes));
    if (++packets_injected % 256 == 0) keep_pace();
  }
  // The tasks that it began run now.
  corbel_yield();
}

// Each seed with every sender, with every verb, and without its ticket.
void feed_other_headers() {
  const auto feed_with = [](input packets, std::size_t at, std::size_t width, std::uint64_t value) {
    for (std::string& packet : packets) overwrite(packet, at, width, value);
    feed(packets);
  };
  for (const input& seed : seeds) {
    for (std::uint64_t from = 0; from < 4; ++from) feed_with(seed, offsetof(message_header, from), 4, from);
    for (std::uint64_t verb = 0; verb < 12; ++verb) feed_with(seed, offsetof(message_header, verb), 1, verb);
    feed_with(seed, offsetof(message_header, request), sizeof(rt::comm::ticket), 0);
  }
}

void feed_at_random(std::uint64_t count, mutator& random) {
  for (std::uint64_t done = 0; done < count; ++done) {
    input packets = seeds[random.below(seeds.size())];
    if (random.below(16) == 0) packets.push_back(packets.front());
    for (std::size_t left = 1 + random.below(3); left != 0; --left)
      random.damage(packets[random.below(packets.size())]);
    feed(packets);
  }
}

#if defined(CORBEL_LIBFUZZER)
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chose the name.
extern "C" int LLVMFuzzerRunDriver(int* argc, char*** argv, int (*run_one)(const std::uint8_t*, std::size_t));

// An input is its packets with this between them, so that no length of the fuzzer's own is there to damage.
constexpr std::string_view separator = "|packet|";

// `argv[1]` is the folder of the corpus, and the rest are libFuzzer's options. It ends the process.
void feed_by_coverage(int argc, char** argv) {
  for (std::size_t index = 0; index < seeds.size(); ++index) {
    std::FILE* const file = std::fopen(fmt::format("{}/seed-{}", argv[1], index).c_str(), "w");
    if (file == nullptr) rt::throw_errno(argv[1]);
    for (const std::string& packet : seeds[index]) {
      fmt::print(file, "{}{}", &packet == seeds[index].data() ? "" : separator, packet);
    }
    std::fclose(file);
  }
  LLVMFuzzerRunDriver(&argc, &argv, [](const std::uint8_t* data, std::size_t bytes) {
    const std::string_view all(reinterpret_cast<const char*>(data), bytes);
    input packets;
    for (std::size_t start = 0; start < all.size(); start += packets.back().size() + separator.size()) {
      packets.emplace_back(all.substr(start, all.find(separator, start) - start));
    }
    feed(packets);
    return 0;
  });
}
#endif

void require(bool holds, std::string_view what) {
  if (!holds) rt::fatal({"the fuzzer expected that ", what});
}

void meet() { require(corbel_team_barrier(corbel_world(), nullptr) == CORBEL_OK, "a barrier succeeds"); }

// One locale after another, since they use the same words.
void gather_seeds() {
  share_playgrounds(make_playgrounds());
  present_stage = stage::learning;
  if (corbel_here() == 0) tap = record;
  meet();
  act_together();
  for (int turn = 0; turn < corbel_num_locales(); ++turn) {
    for (int locale = 0; turn == corbel_here() && locale < corbel_num_locales(); ++locale) {
      require(locale == turn || make_requests(locale, true) == 0, "undamaged requests succeed");
    }
    if (turn == 0 && corbel_here() == 0) keep_pace();
    meet();
  }
  present_stage = stage::confined;
  meet();
  tap = nullptr;
}

void show_seeds() {
  const std::lock_guard hold(tap_mutex);
  for (auto& [name, packets] : fragmented) seeds.push_back(std::move(packets));
  for (const auto& [kind, verbs] : verbs_seen) {
    fmt::print("kind {} has seeds of the verbs", static_cast<int>(kind));
    for (const int verb : verbs) fmt::print(" {}", verb);
    fmt::print("\n");
  }
  std::fflush(stdout);
  if (rt::hosts().count() == 2) {
    require(std::ssize(verbs_seen) == static_cast<int>(message_kind::fabric) + 1, "every kind of message has a seed");
  }
}

void run_seeded(std::uint64_t inputs, std::uint64_t seed) {
  answer_damage = mutator(seed);
  tap = damage_answers;
  int faults = 0;
  for (std::uint64_t round = 0; round < inputs / 500; ++round)
    faults += make_requests(1 + static_cast<int>(round % 2), false);
  tap = nullptr;
  require(inputs < 5000 || faults != 0, "damaged answers are noticed");

  mutator random(seed);
  feed_other_headers();
  feed_at_random(inputs, random);
  keep_pace();
  require(make_requests(1, true) + make_requests(2, true) == 0, "requests still succeed");
  fmt::print("the job survived {} packets from {} seeds, and {} damaged answers\n", packets_injected, seeds.size(),
             answers_damaged);
  std::fflush(stdout);
}

}  // namespace
}  // namespace corbel::fuzz

// NOLINTNEXTLINE(bugprone-exception-escape): an exception that gets this far is a finding.
int main(int argc, char** argv) {
  using namespace corbel::fuzz;
  require(argc >= 3, "it is given INPUTS SEED, or with libFuzzer --guided CORPUS [OPTION...]");
  require(corbel_init() == CORBEL_OK && corbel_num_locales() == 3, "the job has three locales");
  gather_seeds();
  if (corbel_here() != 0) corbel_sleep(CORBEL_FOREVER);
  show_seeds();
#if defined(CORBEL_LIBFUZZER)
  if (std::string_view(argv[1]) == "--guided") feed_by_coverage(argc - 1, argv + 1);
#endif
  run_seeded(std::stoull(argv[1]), std::stoull(argv[2]));
  std::_Exit(0);
}
