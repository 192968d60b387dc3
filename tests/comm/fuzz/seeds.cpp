// Recording messages, and finding the verbs that have none.
#include "tests/comm/fuzz/seeds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>

#include "rt/base/bytes.hpp"
#include "rt/comm/dispatch.hpp"
#include "rt/comm/ofi/pieces.hpp"

namespace corbel::fuzz {
namespace {

using rt::comm::fabric_verb;
using rt::comm::fragment_header;
using rt::comm::message_header;
using rt::comm::message_kind;
using kind_and_verb = std::pair<message_kind, std::uint8_t>;

std::mutex recording_mutex;
std::map<kind_and_verb, std::vector<input>> recorded;
std::map<std::pair<std::uint32_t, std::uint64_t>, input> fragmented;

kind_and_verb verb_of(std::string_view packet) {
  const auto header = rt::byte_reader(packet).value<message_header>();
  return {header.kind, header.verb};
}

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

// Only a purge of pinned memory sends these two. They name the piece that a real message has borrowed.
void add_recall_and_return(message_header header, std::string_view piece) {
  header.request = 0;
  header.verb = static_cast<std::uint8_t>(fabric_verb::recall);
  recorded[{header.kind, header.verb}].push_back({rt::byte_writer().value(header).raw(piece).take()});
  header.verb = static_cast<std::uint8_t>(fabric_verb::give_back);
  recorded[{header.kind, header.verb}].push_back(
      {rt::byte_writer().value(header).raw(piece).value(std::uint64_t{1}).take()});
}

// What the handler says to a message of zeros.
std::string complaint_about(kind_and_verb what) {
  const std::string zeros(64, '\0');
  try {
    rt::comm::dispatch({{1, what.first, what.second, 0, 0}, zeros});
  } catch (const rt::failure& caught) {
    return caught.what();
  }
  return "";
}

}  // namespace

void record(rt::comm::assembler& in, std::string_view packet) {
  {
    const std::lock_guard hold(recording_mutex);
    rt::byte_reader reader(packet);
    const auto header = reader.value<message_header>();
    if (header.is_fragment != 0) {
      const auto place = reader.value<fragment_header>();
      if (place.total < 2 * largest_allocation) fragmented[{header.from, place.message}].emplace_back(packet);
    } else {
      std::vector<input>& same_verb = recorded[verb_of(packet)];
      const bool is_new = same_verb.empty();
      if (is_new || header.kind != message_kind::answer) same_verb.push_back({std::string(packet)});
      if (is_new && reader.rest().size() >= 3) same_verb.push_back(in_fragments(header, reader.rest()));
      if (header.kind == message_kind::fabric && header.verb == static_cast<std::uint8_t>(fabric_verb::borrow)) {
        add_recall_and_return(header, reader.rest());
      }
    }
  }
  deliver(in, packet);
}

bool is_recorded(message_kind kind, std::uint8_t verb) {
  const std::lock_guard hold(recording_mutex);
  return recorded.contains({kind, verb});
}

corpus take_seeds() {
  const std::lock_guard hold(recording_mutex);
  for (const auto& [name, packets] : fragmented) recorded[verb_of(packets.front())].push_back(packets);
  corpus seeds;
  for (auto& [verb, inputs] : recorded) seeds.push_back(std::move(inputs));
  return seeds;
}

void require_every_verb_in(const corpus& seeds) {
  for (std::uint8_t number = 0;; ++number) {
    kind_and_verb next(static_cast<message_kind>(number), 0);
    if (complaint_about(next) == "its kind is unknown") return;
    // An answer has no verb.
    do {
      require(std::ranges::any_of(seeds, [&](const auto& inputs) { return verb_of(inputs[0][0]) == next; }),
              fmt::format("a workload sends verb {} of kind {}", next.second, number));
      ++next.second;
    } while (next.first != message_kind::answer && complaint_about(next) != "its verb is unknown");
  }
}

}  // namespace corbel::fuzz
