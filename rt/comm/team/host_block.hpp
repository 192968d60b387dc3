// The memory in which the members of a team on one host meet. It is in the heap of their leader, so each maps one peer.
//
// A few members that are the whole team each post a note, and read all the others': one hand-over of a cache line.
// Otherwise the notes are folded up a tree. Whoever is last at a node folds it and climbs on, so no member waits on the
// way up, and all watch one slot for the result. In both shapes a process needs one turn on a core for a meeting.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "rt/comm/team/note.hpp"
#include "rt/comm/team/scratch.hpp"

namespace corbel::rt::comm::teams {

// Processors fetch cache lines in pairs.
constexpr std::size_t line_pair = 128;

// The stamp, the header and 16 bytes of payload share a cache line.
struct alignas(line_pair) slot {
  std::atomic<std::uint64_t> stamp{0};  // the meeting that the note is for
  note posted{note_header{}};

  // Release and acquire: the stamp publishes the note.
  void post(const note& own, std::uint64_t meeting) noexcept {
    posted = own;
    stamp.store(meeting, std::memory_order_release);
  }
  [[nodiscard]] bool is_for(std::uint64_t meeting) const noexcept {
    return stamp.load(std::memory_order_acquire) == meeting;
  }
};
static_assert(sizeof(slot) == 512);

class host_block {
 public:
  struct shape {
    int members;
    bool is_whole_team;

    [[nodiscard]] bool is_flat() const noexcept { return is_whole_team && members <= radix; }
    [[nodiscard]] std::size_t slots() const noexcept;
    [[nodiscard]] std::size_t nodes() const noexcept;
    // With room to align them.
    [[nodiscard]] std::size_t bytes() const noexcept;
  };

  // `start` is where this locale sees the block. The leader passes it as `owned` too, and so clears it.
  host_block(shape of, std::byte* start, scratch owned) noexcept;

  [[nodiscard]] bool is_flat() const noexcept { return is_flat_; }

  // In the flat shape a member may post for the next meeting while others still read, so it has two slots in turn. It
  // cannot get further ahead.
  [[nodiscard]] slot& slot_of(int place, std::uint64_t meeting) const noexcept {
    const auto index = static_cast<std::size_t>(place);
    return slots_[is_flat_ ? 2 * index + meeting % 2 : index];
  }

  // For the tree. True for the last member, which has then posted the fold of all notes in `gathered`. No slot is
  // written again before all members have come to the next meeting, and so have read it.
  bool arrive(int place, const note& own, std::uint64_t meeting, const fold_rule& rule) const noexcept;
  [[nodiscard]] slot& gathered() const noexcept { return nodes_.back().folded; }
  // Where the leader posts what the hosts have agreed on.
  [[nodiscard]] slot& of_all_hosts() const noexcept { return slots_.back(); }

  // Set by a member before its last look at a stamp, and cleared by whoever wakes it.
  [[nodiscard]] std::atomic<bool>& is_asleep(int place) const noexcept { return asleep_[place]; }

 private:
  static constexpr int radix = 8;

  // `arrived` is zero between meetings.
  struct node {
    alignas(line_pair) std::atomic<int> arrived{0};
    slot folded;
  };

  int members_;
  bool is_flat_;
  std::span<slot> slots_;
  std::span<node> nodes_;  // level by level, from the leaves
  std::atomic<bool>* asleep_;
  scratch owned_;
};

}  // namespace corbel::rt::comm::teams
