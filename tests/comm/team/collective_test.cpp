// The results of collectives, at sizes that take each of their paths.
#include <algorithm>
#include <array>
#include <cmath>
#include <corbel/allocator.hpp>
#include <corbel/sync.hpp>
#include <functional>
#include <limits>
#include <numeric>
#include <vector>

#include "tests/comm/team/support.hpp"

namespace corbel::test {
namespace {

using number = std::uint64_t;
using numbers = std::vector<number>;

// Of 8-byte elements: none, in the meeting, the most there, a letter, one transfer, and two segments.
constexpr std::array<std::size_t, 7> tried_counts{0, 1, 58, 59, 1024, 1025, 33'000};

number mark(int rank, std::size_t index) { return 1'000'003 * static_cast<number>(rank + 1) + 7 * index; }

numbers marks(int rank, std::size_t count) {
  numbers all(count);
  for (std::size_t index = 0; index < count; ++index) all[index] = mark(rank, index);
  return all;
}

// x -> scale * x + shift. Composing these is associative, and does not commute. Its size is no power of two.
struct affine {
  std::uint32_t scale, shift, steps;
  bool operator==(const affine&) const = default;
};

affine compose(affine first, affine second) {
  return {first.scale * second.scale, first.shift * second.scale + second.shift, first.steps + second.steps};
}

// The composition of the ranks from `first` up to `end`.
std::vector<affine> maps(int first, int end, std::size_t count) {
  std::vector<affine> all(count, affine{1, 0, 0});
  for (int rank = first; rank < end; ++rank) {
    for (std::size_t index = 0; index < count; ++index) {
      const auto seed = static_cast<std::uint32_t>(mark(rank, index));
      all[index] = compose(all[index], {2 * seed + 1, seed * seed + 5, 1});
    }
  }
  return all;
}

TEST(broadcast, copies_from_any_root_at_any_size) {
  on_each_kind_of_team([](team all) {
    for (int root = 0; root < all.size(); ++root) verify(all.broadcast(here(), root) == all.locale_at(root));
    int root = 0;
    for (const std::size_t count : tried_counts) {
      root = (root + 1) % all.size();
      numbers data = marks(all.rank(), count);
      all.broadcast(std::span(data), root);
      verify(data == marks(root, count));
    }
  });
}

TEST(broadcast, fills_a_buffer_in_the_heap) {
  on_each_kind_of_team([](team all) {
    const numbers own = marks(all.rank(), 70'000);
    std::vector<number, allocator<number>> data(own.begin(), own.end());
    all.broadcast(std::span(data), all.size() - 1);
    verify(std::ranges::equal(data, marks(all.size() - 1, data.size())));
  });
}

template <class T>
void verify_built_ins(team all) {
  const auto value_of = [](int rank) { return static_cast<T>(rank % 2 == 0 ? rank + 2 : -rank); };
  const auto verify_op = [&](auto op) {
    T expected = value_of(0);
    for (int rank = 1; rank < all.size(); ++rank) expected = static_cast<T>(op(expected, value_of(rank)));
    verify(all.all_reduce(value_of(all.rank()), op) == expected);
  };
  verify_op(std::plus<>());
  verify_op(minimum());
  verify_op(maximum());
  // With more members the product would overflow here.
  if (all.size() < 10) verify_op(std::multiplies<>());
  if constexpr (std::is_integral_v<T>) {
    verify_op(std::bit_and<>());
    verify_op(std::bit_or<>());
    verify_op(std::bit_xor<>());
  }
}

TEST(reduce, has_every_operation_on_every_type) {
  coforall_locales([] {
    verify_built_ins<std::int32_t>(world());
    verify_built_ins<std::uint32_t>(world());
    verify_built_ins<std::int64_t>(world());
    verify_built_ins<std::uint64_t>(world());
    verify_built_ins<float>(world());
    verify_built_ins<double>(world());
    verify_built_ins<std::int16_t>(world());
    const int most = std::numeric_limits<int>::max();
    verify(world().all_reduce(most, std::plus<>()) == static_cast<int>(std::int64_t{most} * num_locales()));
  });
}

TEST(reduce, sums_at_any_size_also_in_place) {
  on_each_kind_of_team([](team all) {
    int root = 0;
    for (const std::size_t count : tried_counts) {
      root = (root + 1) % all.size();
      numbers expected(count);
      for (int rank = 0; rank < all.size(); ++rank) {
        std::ranges::transform(expected, marks(rank, count), expected.begin(), std::plus<>());
      }
      numbers own = marks(all.rank(), count);
      numbers result(all.rank() == root ? count : 0);
      all.reduce(result, own, std::plus<>(), root);
      verify(all.rank() != root || result == expected);
      all.all_reduce(own, own, std::plus<>());
      verify(own == expected);
    }
    const std::optional<int> members = all.reduce(1, std::plus<>(), all.size() - 1);
    verify(all.rank() == all.size() - 1 ? members == all.size() : !members);
  });
}

TEST(reduce, keeps_the_order_of_ranks_for_the_programs_function) {
  on_each_kind_of_team([](team all) {
    for (const std::size_t count : {1U, 38U, 39U, 23'000U}) {
      const std::vector<affine> expected = maps(0, all.size(), count);
      std::vector<affine> own = maps(all.rank(), all.rank() + 1, count);
      std::vector<affine> result(count);
      all.all_reduce(result, own, compose);
      verify(result == expected);
      all.reduce(own, own, compose, all.size() / 2);
      verify(own == (all.rank() == all.size() / 2 ? expected : maps(all.rank(), all.rank() + 1, count)));
    }
  });
}

TEST(reduce, takes_an_element_larger_than_a_segment) {
  coforall_locales([] {
    constexpr std::size_t element = 300'001;
    const corbel_combine_fn add = [](void* /*context*/, void* left, const void* right, std::size_t count) {
      auto* const into = static_cast<std::uint8_t*>(left);
      std::transform(into, into + count * element, static_cast<const std::uint8_t*>(right), into, std::plus<>());
      return corbel_status{CORBEL_OK};
    };
    const corbel_reduction how{sizeof how, 0, 0, add, nullptr, element, 1};
    std::vector<std::uint8_t> data(2 * element, 1);
    verify(corbel_team_all_reduce(corbel_world(), data.data(), data.data(), 2, &how, nullptr) == CORBEL_OK);
    verify(std::ranges::count(data, num_locales()) == 2 * element);
  });
}

TEST(reduce, gives_the_same_bits_on_every_member_whoever_is_late) {
  on_each_kind_of_team([](team all) {
    const double own = std::pow(-3.7, 5 * all.rank() % 17) / 3;
    for (const std::size_t count : {1U, 100U}) {
      std::vector<double> first;
      for (int late = 0; late < std::min(all.size(), 5); ++late) {
        if (all.rank() == late) sleep_for(std::chrono::milliseconds(1));
        std::vector<double> sum(count, own);
        all.all_reduce(sum, sum, std::plus<>());
        if (late == 0) first = sum;
        verify(sum == first && all.broadcast(sum.back(), 0) == sum.back());
      }
    }
  });
}

TEST(scan, combines_the_lower_ranks_in_order) {
  on_each_kind_of_team([](team all) {
    const int rank = all.rank();
    verify(all.inclusive_scan(rank + 1, std::plus<>()) == (rank + 1) * (rank + 2) / 2);
    verify(all.exclusive_scan(rank + 1, std::plus<>()).value_or(-1) == (rank == 0 ? -1 : rank * (rank + 1) / 2));
    for (const std::size_t count : {0U, 1U, 23'000U}) {
      std::vector<affine> own = maps(rank, rank + 1, count);
      std::vector<affine> result(count);
      all.inclusive_scan(result, own, compose);
      verify(result == maps(0, rank + 1, count));
      all.exclusive_scan(own, own, compose);
      verify(own == maps(0, std::max(rank, 1), count));
    }
  });
}

TEST(gather, puts_equal_parts_in_the_order_of_ranks) {
  on_each_kind_of_team([](team all) {
    std::vector<int> locales(static_cast<std::size_t>(all.size()));
    for (int rank = 0; rank < all.size(); ++rank) locales[static_cast<std::size_t>(rank)] = all.locale_at(rank);
    verify(all.all_gather(here()) == locales);
    verify(all.gather(here(), all.size() - 1) == (all.rank() == all.size() - 1 ? locales : std::vector<int>()));
    for (const std::size_t count : {0U, 40U, 3000U}) {
      numbers expected;
      for (int rank = 0; rank < all.size(); ++rank) std::ranges::copy(marks(rank, count), std::back_inserter(expected));
      numbers result(expected.size());
      all.gather(result, marks(all.rank(), count), 0);
      verify(all.rank() != 0 || result == expected);
      // In place, over what is not zero.
      std::ranges::fill(result, 99);
      const auto own = std::span(result).subspan(static_cast<std::size_t>(all.rank()) * count, count);
      std::ranges::copy(marks(all.rank(), count), own.begin());
      all.all_gather(result, own);
      verify(result == expected);
    }
  });
}

TEST(gather, takes_flags) {
  coforall_locales([] {
    std::vector<bool> expected(static_cast<std::size_t>(num_locales()));
    expected.back() = true;
    const bool is_last = here() == num_locales() - 1;
    verify(world().all_gather(is_last) == expected);
    verify(world().gather(is_last, 0) == (here() == 0 ? expected : std::vector<bool>()));
  });
}

TEST(gather, takes_a_count_for_each_member) {
  on_each_kind_of_team([](team all) {
    for (const std::size_t unit : {1U, 900U}) {
      const auto count_of = [&](int rank) { return static_cast<std::size_t>((rank + 2) % 3) * unit; };
      std::vector<std::size_t> sizes;
      numbers expected;
      for (int rank = 0; rank < all.size(); ++rank) {
        sizes.push_back(count_of(rank));
        std::ranges::copy(marks(rank, count_of(rank)), std::back_inserter(expected));
      }
      const numbers own = marks(all.rank(), count_of(all.rank()));
      numbers result(expected.size());
      all.all_gather(result, sizes, own);
      verify(result == expected);
      const bool is_root = all.rank() == all.size() / 2;
      numbers at_root(is_root ? expected.size() : 0);
      all.gather(at_root, is_root ? sizes : std::vector<std::size_t>(), own, all.size() / 2);
      verify(!is_root || at_root == expected);
    }
  });
}

TEST(all_to_all, takes_a_count_for_each_peer) {
  on_each_kind_of_team([](team all) {
    const auto part = [](int from, int to) {
      return marks(100 * from + to, static_cast<std::size_t>((from + 2 * to + 1) % 4) * 800);
    };
    numbers sent;
    numbers expected;
    std::vector<std::size_t> sent_counts;
    for (int rank = 0; rank < all.size(); ++rank) {
      std::ranges::copy(part(all.rank(), rank), std::back_inserter(sent));
      std::ranges::copy(part(rank, all.rank()), std::back_inserter(expected));
      sent_counts.push_back(part(all.rank(), rank).size());
    }
    std::vector<std::size_t> received_counts(sent_counts.size());
    all.all_to_all(received_counts, sent_counts);
    numbers received(std::reduce(received_counts.begin(), received_counts.end()));
    all.all_to_all(received, received_counts, sent, sent_counts);
    verify(received == expected);
  });
}

}  // namespace
}  // namespace corbel::test
