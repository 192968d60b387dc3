// Sorting a team's members by host, and finding a member's place in a tree.
#include "rt/comm/team/roster.hpp"

#include <algorithm>
#include <utility>

#include "rt/base/process.hpp"

namespace corbel::rt::comm::teams {
namespace {

// A run of nodes. The first is its root, and the rest are cut into runs of nearly equal length.
struct node_run {
  int begin;
  int end;

  [[nodiscard]] int parts() const noexcept { return std::min(end - begin - 1, tree_links::fan_out); }
  [[nodiscard]] node_run part(int index) const noexcept {
    const int rest = end - begin - 1;
    return {begin + 1 + rest * index / parts(), begin + 1 + rest * (index + 1) / parts()};
  }
};

// Adds the links of node `own` in a tree of `count` nodes that are counted round from `top`. `rank_at` says who stands
// for a node.
template <class RankAt>
void add_links(tree_links& links, int count, int top, int own, RankAt rank_at) noexcept {
  const auto root_of = [&](node_run run) { return rank_at((top + run.begin) % count); };
  const int distance = (own - top + count) % count;
  node_run reached{0, count};
  while (reached.begin != distance) {
    links.parent = root_of(reached);
    int index = 0;
    while (reached.part(index).end <= distance) ++index;
    reached = reached.part(index);
  }
  for (int index = 0; index < reached.parts(); ++index) {
    links.child_ranks[links.child_count++] = root_of(reached.part(index));
  }
}

}  // namespace

tree_links grouping::links_of(int rank, int top) const noexcept {
  const auto head_of = [&](int group) { return group == group_of(top) ? top : ranks_in(group).front(); };
  const int group = group_of(rank);
  const std::span<const int> beside = ranks_in(group);
  tree_links links;
  add_links(links, static_cast<int>(beside.size()), place_in_group(head_of(group)), place_in_group(rank),
            [&](int place) { return at(beside, place); });
  if (rank == head_of(group)) add_links(links, count(), group_of(top), group, head_of);
  return links;
}

tree_links grouping::links_within_group(int rank) const noexcept {
  const std::span<const int> beside = ranks_in(group_of(rank));
  tree_links links;
  add_links(links, static_cast<int>(beside.size()), 0, place_in_group(rank),
            [&](int place) { return at(beside, place); });
  return links;
}

roster::roster(std::vector<int> locale_of_rank) : locales(std::move(locale_of_rank)), rank(rank_of(process.locale)) {
  std::vector<int> host_labels;
  std::vector<int> run_labels;
  for (const int locale : locales) {
    const int label = hosts().host_of(locale);
    run_labels.push_back(host_labels.empty() ? 0 : run_labels.back() + static_cast<int>(label != host_labels.back()));
    host_labels.push_back(label);
  }
  by_host = grouping(host_labels);
  by_run = grouping(run_labels);
  host = by_host.group_of(rank);
  place = by_host.place_in_group(rank);
  for (const int each : by_host.ranks_in(host)) neighbours.push_back(at(locales, each));
  for (int each = 0; each < by_host.count(); ++each) leaders.push_back(at(locales, by_host.ranks_in(each).front()));
}

int roster::rank_of(int locale) const noexcept {
  if (locale >= 0 && locale < size() && at(locales, locale) == locale) return locale;
  const auto found = std::ranges::find(locales, locale);
  return found != locales.end() ? static_cast<int>(found - locales.begin()) : -1;
}

}  // namespace corbel::rt::comm::teams
