// Who is in a team, which of them share a host, and the trees that follow from that.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "rt/base/hosts.hpp"

namespace corbel::rt::comm::teams {

// The element at a rank, or at another index that is an int.
template <class Range>
constexpr decltype(auto) at(Range&& all, int index) noexcept {
  return all[static_cast<std::size_t>(index)];
}

// One member's neighbours in a tree, as ranks.
struct tree_links {
  static constexpr int fan_out = 3;  // between hosts, and again within one
  static constexpr std::size_t max_children = 2 * fan_out;

  int parent = -1;
  std::size_t child_count = 0;
  std::array<int, max_children> child_ranks{};  // those of the member's own group come first
};

// A division of the ranks into groups. Groups are numbered in the order of their lowest ranks.
class grouping {
 public:
  grouping() = default;
  // Ranks with equal labels form a group.
  explicit grouping(std::span<const int> label_of_rank) : groups_(label_of_rank) {}

  [[nodiscard]] int count() const noexcept { return groups_.count(); }
  [[nodiscard]] int group_of(int rank) const noexcept { return groups_.host_of(rank); }
  // Ascending.
  [[nodiscard]] std::span<const int> ranks_in(int group) const noexcept { return groups_.locales_on(group); }
  [[nodiscard]] int place_in_group(int rank) const noexcept { return groups_.rank_on_host(rank); }

  // A tree over the groups, with one within each: so one edge leads into a group. If the top is rank 0 and each group
  // is a run of ranks, a member and then its children's subtrees are the ranks of its own subtree in order.
  [[nodiscard]] tree_links links_of(int rank, int top) const noexcept;

  // The tree within the group alone, from its lowest rank.
  [[nodiscard]] tree_links links_within_group(int rank) const noexcept;

 private:
  host_map groups_{std::array{0}};
};

struct roster {
  roster() = default;
  // This locale is one of them.
  explicit roster(std::vector<int> locale_of_rank);

  [[nodiscard]] int size() const noexcept { return static_cast<int>(locales.size()); }
  // -1 for a locale that is no member.
  [[nodiscard]] int rank_of(int locale) const noexcept;
  // Whether each host has one run of ranks, so that combining host by host keeps their order.
  [[nodiscard]] bool hosts_are_runs() const noexcept { return by_host.count() == by_run.count(); }

  std::vector<int> locales;  // by rank
  int rank = 0;
  grouping by_host;
  grouping by_run;  // runs of ranks on one host

  // Locales, in the order of their ranks. A host's leader is its member of the lowest rank.
  std::vector<int> neighbours;  // the members on this host
  std::vector<int> leaders;
  int place = 0;  // of this locale among the neighbours
  int host = 0;   // the place of its leader among the leaders
};

}  // namespace corbel::rt::comm::teams
