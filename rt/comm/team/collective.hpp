// One member's part in one collective call: it occupies the team, meets the others, and then moves the data.
//
// Whatever can fail on one member alone is tried before a meeting, so that all learn of it. What follows the last
// meeting cannot fail.
#pragma once

#include <corbel/abi/team.h>

#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/base/sizes.hpp"
#include "rt/comm/team/note.hpp"
#include "rt/comm/team/post.hpp"
#include "rt/comm/team/scratch.hpp"
#include "rt/comm/team/team.hpp"
#include "rt/comm/team/verdict.hpp"

namespace corbel::rt::comm::teams {

using bytes_in = std::span<const std::byte>;
using bytes_out = std::span<std::byte>;

// Data goes through a tree in segments, so that all levels work at once and a reduction's buffers stay in the cache.
constexpr std::size_t segment_bytes = 256 * 1024;

// "barrier at heat.cpp:18: PROBLEM"
failure failure_of(call_kind kind, telemetry::site_id site, corbel_status status, std::string_view problem);

class collective {
 public:
  // Throws a failure if the caller cannot take part.
  collective(std::uint64_t team_id, call_kind kind, telemetry::site_id site);
  collective(const collective&) = delete;
  collective& operator=(const collective&) = delete;
  ~collective() { team_.leave(); }

  [[nodiscard]] team& of() const noexcept { return team_; }
  [[nodiscard]] const roster& members() const noexcept { return team_.members; }
  [[nodiscard]] telemetry::site_id site() const noexcept { return rule_.site; }
  // To be filled in before the first meeting.
  [[nodiscard]] signature& call() noexcept { return rule_.call; }

  // Meets the others only to fail the call on all, and throws. `status` is CORBEL_BAD_ARGUMENT or CORBEL_NO_MEMORY.
  [[noreturn]] void refuse(corbel_status status, std::string_view problem);
  void require(bool holds, const char* problem) {
    if (!holds) [[unlikely]]
      refuse(CORBEL_BAD_ARGUMENT, problem);
  }
  void require_buffer(const void* data, std::size_t bytes) {
    require(bytes <= max_buffer_bytes, impossible_size);
    require(data != nullptr || bytes == 0, "a buffer is null, or too short for its counts");
  }
  void set_root(int root);
  scratch take_scratch(std::size_t bytes);
  // Runs a step that allocates, and refuses the call if that fails.
  template <class Step>
  decltype(auto) prepare(Step step) {
    try {
      return step();
    } catch (const std::bad_alloc&) {
      // Nothing yet: the task does not block inside the handler of an exception.
    }
    refuse(CORBEL_NO_MEMORY, "there is no memory for the team's records");
  }

  [[nodiscard]] note_header own_header(verdict outcome = verdict::agreed) const noexcept {
    return {rule_.call, static_cast<std::uint16_t>(process.locale), rule_.site, 0, outcome};
  }

  // Leaves the fold of all members' notes in `own`. Throws a failure unless they agree.
  void meet(note& own, combiner* how = nullptr);
  void meet(verdict outcome = verdict::agreed) {
    note own(own_header(outcome));
    meet(own);
  }

  // Transfers, which follow a meeting. Both ends give the same size, and empty ones are left out.
  void send(int rank, stage part, std::uint64_t step, bytes_in bytes) const noexcept;
  void receive(int rank, stage part, std::uint64_t step, bytes_out target) const noexcept;

  // A receive that goes on while the task does others. It must be waited for.
  class incoming : private receipt {
   public:
    // `target` is not empty.
    incoming(const collective& call, int rank, stage part, std::uint64_t step, bytes_out target) noexcept
        : receipt(at(call.members().locales, rank), call.label_for(part, step), target, "a member's data",
                  call.site()) {}
    void wait() noexcept { done().wait(); }
  };

 private:
  [[nodiscard]] label label_for(stage part, std::uint64_t step) const noexcept {
    return {team_.id.load(std::memory_order_relaxed), team_.meetings.load(std::memory_order_relaxed), step, part};
  }

  team& team_;
  fold_rule rule_;
};

// The body of a collective call in the C ABI. `action` takes the collective.
template <class Action>
corbel_status run_collective(corbel_team handle, call_kind kind, corbel_site site, Action action) noexcept {
  if (!is_running()) [[unlikely]]
    return fail_not_running("a collective call");
  return guarded([&]() -> corbel_status {
    collective call(handle.opaque, kind, telemetry::id_of(site));
    return action(call);
  });
}

// The parts that several calls share. Each follows a meeting, except for all_gather, which begins with its own.

// Passes `data` from the parent on to the children.
void pass_down(const collective& call, const tree_links& links, bytes_out data) noexcept;

// `sizes` is by rank, or null if all have as many bytes as `own`.
void all_gather(collective& call, bytes_in own, void* all, const std::size_t* sizes);

// Every member's value, by rank.
template <class T>
std::vector<T> all_gather(collective& call, const T& own) {
  std::vector<T> all = call.prepare([&] { return std::vector<T>(call.members().locales.size()); });
  all_gather(call, std::as_bytes(std::span(&own, 1)), all.data(), nullptr);
  return all;
}

// Combines every member's `source` into the `target` of all. It too begins with its own meeting.
void all_reduce(collective& call, const std::byte* source, bytes_out target, combiner& how, bool commutative);

}  // namespace corbel::rt::comm::teams
