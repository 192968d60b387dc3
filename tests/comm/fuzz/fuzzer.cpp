// Feeds damaged packets to locale 0 of a running job. docs/developing.md says how to run it.
//
//   1. The locales run collectives, whose notes and data are damaged on arrival.
//   2. They make requests of each other, and locale 0 records what it receives. Every verb must be among that.
//   3. Locale 0 makes the requests again and again, and their answers are damaged on arrival.
//   4. Damaged copies of the recorded messages are injected. What locale 0 then sends reaches its real peers.
//   5. The requests must all still succeed.
//
// A damaged message may rightly leave a collective in disarray, so the job ends without corbel_finalize.
#include <corbel/corbel.h>
#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>

#include "rt/base/bytes.hpp"
#include "rt/base/hosts.hpp"
#include "rt/comm/dispatch.hpp"
#include "tests/comm/fuzz/collectives.hpp"
#include "tests/comm/fuzz/mutator.hpp"
#include "tests/comm/fuzz/seeds.hpp"
#include "tests/comm/fuzz/workloads.hpp"

namespace corbel::fuzz {
namespace {

using rt::comm::assembler;
using rt::comm::message_header;
using rt::comm::message_kind;

std::mutex answer_mutex;
mutator answer_damage(0);
std::uint64_t answers_damaged = 0;
std::uint64_t packets_injected = 0;

// The header stays, so each answer still ends its request.
void damage_answers(assembler& in, std::string_view packet) {
  std::string damaged(packet);
  const auto header = rt::byte_reader(packet).value<message_header>();
  if (header.kind == message_kind::answer && header.is_fragment == 0) {
    const std::lock_guard hold(answer_mutex);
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
void feed_other_headers(const corpus& seeds) {
  const auto feed_with = [](input packets, std::size_t at, std::size_t width, std::uint64_t value) {
    for (std::string& packet : packets) overwrite(packet, at, width, value);
    feed(packets);
  };
  for (const auto& of_one_verb : seeds) {
    for (const input& seed : of_one_verb) {
      for (std::uint64_t from = 0; from < 4; ++from) feed_with(seed, offsetof(message_header, from), 4, from);
      for (std::uint64_t verb = 0; verb < 12; ++verb) feed_with(seed, offsetof(message_header, verb), 1, verb);
      feed_with(seed, offsetof(message_header, request), sizeof(rt::comm::ticket), 0);
    }
  }
}

// Each verb gets the same share, however many seeds it has.
void feed_at_random(const corpus& seeds, std::uint64_t count, mutator& random) {
  for (std::uint64_t done = 0; done < count; ++done) {
    const auto& of_one_verb = seeds[random.below(seeds.size())];
    input packets = of_one_verb[random.below(of_one_verb.size())];
    if (random.below(16) == 0) packets.push_back(packets.front());
    for (std::size_t left = 1 + random.below(3); left != 0; --left) {
      random.damage(packets[random.below(packets.size())]);
    }
    feed(packets);
  }
}

void meet() { require(corbel_team_barrier(corbel_world(), nullptr) == CORBEL_OK, "a barrier succeeds"); }

// One locale after another, since they use the same words.
void gather_seeds() {
  share_playgrounds(make_playgrounds());
  present_stage = stage::learning;
  if (corbel_here() == 0) tap = record;
  meet();
  wake_a_watcher();
  meet_in_every_way();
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

void run_seeded(const corpus& seeds, std::uint64_t inputs, std::uint64_t seed) {
  answer_damage = mutator(seed);
  tap = damage_answers;
  int faults = 0;
  for (std::uint64_t round = 0; round < inputs / 500; ++round)
    faults += make_requests(1 + static_cast<int>(round % 2), false);
  tap = nullptr;
  require(inputs < 5000 || faults != 0, "damaged answers are noticed");

  mutator random(seed);
  feed_other_headers(seeds);
  feed_at_random(seeds, inputs, random);
  keep_pace();
  require(make_requests(1, true) + make_requests(2, true) == 0, "requests still succeed");
  fmt::print("the job survived {} packets of {} verbs, and {} damaged answers\n", packets_injected, seeds.size(),
             answers_damaged);
  std::fflush(stdout);
}

}  // namespace
}  // namespace corbel::fuzz

// NOLINTNEXTLINE(bugprone-exception-escape): an exception that gets this far is a finding.
int main(int argc, char** argv) {
  using namespace corbel::fuzz;
  require(argc == 3, "it is given INPUTS SEED");
  const std::uint64_t inputs = std::stoull(argv[1]);
  const std::uint64_t seed = std::stoull(argv[2]);
  require(corbel_init() == CORBEL_OK && corbel_num_locales() == 3, "the job has three locales");
  damage_collectives(inputs / 200, seed);
  gather_seeds();
  if (corbel_here() != 0) corbel_sleep(CORBEL_FOREVER);
  const corpus seeds = take_seeds();
  // Only a job with both transports sends all of them.
  if (corbel::rt::hosts().count() == 2) require_every_verb_in(seeds);
  run_seeded(seeds, inputs, seed);
  std::_Exit(0);
}
