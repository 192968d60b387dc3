// A root's own host is one of its parts, and the other hosts are cut at their borders.
#include "rt/comm/call/tree.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

namespace corbel::rt::comm {
namespace {

class ranking {
 public:
  ranking(const host_map& layout, const subtree& of) : layout_(layout), order_(layout.by_host()) {
    if (layout.count() == 1) {
      order_ = order_.subspan(static_cast<std::size_t>(of.first_locale), static_cast<std::size_t>(of.count));
    } else if (static_cast<std::size_t>(of.count) != order_.size()) {
      std::ranges::copy_if(order_, std::back_inserter(chosen_), [&](int locale) {
        return locale >= of.first_locale && locale - of.first_locale < of.count;
      });
      order_ = chosen_;
    }
    const auto host_of = [&](int locale) { return layout.host_of(locale); };
    const auto home = std::ranges::equal_range(order_, host_of(of.caller), {}, host_of);
    home_start_ = static_cast<std::size_t>(home.begin() - order_.begin());
    home_size_ = home.size();
    caller_in_home_ = static_cast<std::size_t>(std::ranges::lower_bound(home, of.caller) - home.begin());
  }

  [[nodiscard]] int locale_at(int rank) const noexcept {
    const auto step = static_cast<std::size_t>(rank);
    return order_[step < home_size_ ? home_start_ + (caller_in_home_ + step) % home_size_
                                    : (home_start_ + step) % order_.size()];
  }
  [[nodiscard]] int host_at(int rank) const noexcept { return layout_.host_of(locale_at(rank)); }

  // The first rank of [from, to) that is, or is not, on the host. Its ranks are at that end of the run.
  [[nodiscard]] int first_on(int host, int from, int to) const noexcept {
    return from + count_while(from, to, [&](int rank) { return host_at(rank) != host; });
  }
  [[nodiscard]] int first_off(int host, int from, int to) const noexcept {
    return from + count_while(from, to, [&](int rank) { return host_at(rank) == host; });
  }

 private:
  template <class Holds>
  static int count_while(int from, int to, Holds holds) noexcept {
    const auto ranks = std::views::iota(from, to);
    return static_cast<int>(std::ranges::partition_point(ranks, holds) - ranks.begin());
  }

  const host_map& layout_;
  std::span<const int> order_;
  std::vector<int> chosen_;
  std::size_t home_start_;
  std::size_t home_size_;
  std::size_t caller_in_home_;
};

}  // namespace

children::children(const host_map& layout, const subtree& targets, int sender) {
  const ranking ranks(layout, targets);
  sender_is_root_ = ranks.locale_at(targets.begin) == sender;
  int next = targets.begin + (sender_is_root_ ? 1 : 0);
  const auto add_up_to = [&](int end) {
    if (end > next) children_[count_++] = {ranks.locale_at(next), targets.run(next, end)};
    next = end;
  };
  const int abroad = ranks.first_off(layout.host_of(sender), next, targets.end);
  const bool has_other_hosts = abroad != targets.end;
  if (has_other_hosts) add_up_to(abroad);
  while (next != targets.end) {
    const int parts_left = fan_out - static_cast<int>(count_);
    const int even = next + std::max(1, (targets.end - next) / parts_left);
    if (!has_other_hosts || even == targets.end) {
      add_up_to(even);
      continue;
    }
    const int host = ranks.host_at(even);
    const int before = ranks.first_on(host, next, even);
    const int after = ranks.first_off(host, even, targets.end);
    // The nearer border, if that leaves something on both sides.
    add_up_to(before == next || (after != targets.end && after - even < even - before) ? after : before);
  }
}

}  // namespace corbel::rt::comm
