// Handles, the fence, and strided and indexed transfers.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <corbel/future.hpp>
#include <corbel/task.hpp>
#include <cstdint>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

#include "tests/comm/access/memories.hpp"

namespace corbel::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using bytes = std::vector<unsigned char>;

std::vector<std::int64_t> counting(std::size_t count) {
  std::vector<std::int64_t> all(count);
  std::iota(all.begin(), all.end(), 1);
  return all;
}

TEST(global_ptr, subtracts_and_casts) {
  const remote_block<std::int64_t> block(last_locale(), 8);
  const auto first = block.ptr();
  EXPECT_EQ((first + 7) - (first + 2), 5);
  EXPECT_EQ(first - (first + 3), -3);
  (reinterpret_pointer_cast<std::array<std::int64_t, 2>>(first) + 1).put({{5, 6}});
  const global_ptr<const std::int64_t> readable = first + 3;
  EXPECT_EQ(const_pointer_cast<std::int64_t>(readable).exchange(7), 6);
  const auto address = on(last_locale(), [readable] { return reinterpret_cast<std::uintptr_t>(readable.local()); });
  EXPECT_EQ(global_ptr<std::int64_t>(corbel_gptr_on(last_locale(), address)).get(), 7);
}

TEST(transfer, completes_by_wait_by_test_and_by_its_destructor) {
  for (const std::size_t count : {1U, 50'000U}) {
    const auto sent = counting(count);
    in_each_memory<std::int64_t>(count, [&](global_ptr<std::int64_t> first) {
      transfer put = first.put(nonblocking, sent);
      async([moved = std::move(put)]() mutable { moved.wait(); }).get();
      std::vector<std::int64_t> tested(count);
      std::vector<std::int64_t> dropped(count);
      {
        transfer one = first.get(nonblocking, tested);
        const transfer other = first.get(nonblocking, dropped);
        while (!one.test()) yield();
        EXPECT_TRUE(tested == sent);
      }
      EXPECT_TRUE(dropped == sent);
    });
  }
}

TEST(transfer, has_no_handle_if_it_is_complete_or_has_failed) {
  const remote_block<std::int64_t> own(0);
  std::int64_t value = 1;
  auto* handle = reinterpret_cast<corbel_transfer>(&value);
  EXPECT_EQ(corbel_start_put(own.ptr().handle(), &value, sizeof value, &handle, nullptr), CORBEL_OK);
  EXPECT_EQ(std::exchange(handle, reinterpret_cast<corbel_transfer>(&value)), nullptr);
  EXPECT_EQ(corbel_start_get(&value, {}, sizeof value, &handle, nullptr), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(handle, nullptr);
}

TEST(transfer, reports_a_late_failure_at_the_wait_or_else_at_the_fence) {
  if (num_locales() == 1) GTEST_SKIP() << "needs a second locale";
  const auto bad = unmapped_on<std::int64_t>(last_locale());
  transfer waited = bad.add(nonblocking, 1, site("waited.cpp", 1));
  EXPECT_THAT([&] { waited.wait(); }, ThrowsMessage<error>(HasSubstr("atomic at waited.cpp:1: cannot access")));
  EXPECT_TRUE(waited.test());
  static_cast<void>(bad.add(nonblocking, 1, site("dropped.cpp", 2)));
  EXPECT_THAT(fence, ThrowsMessage<error>(HasSubstr("dropped.cpp:2")));
}

TEST(fence, completes_more_operations_than_fit_in_flight_whose_source_was_reused) {
  constexpr std::size_t count = 600;
  in_each_memory<std::int64_t>(3 * count, [&](global_ptr<std::int64_t> first) {
    for (std::int64_t next = 1; next < std::int64_t{3 * count}; next += 3) {
      (first + next - 1).put(unordered, std::array{next, next + 1, next + 2});
    }
    fence();
    std::vector<std::int64_t> got(3 * count);
    for (std::size_t index = 0; index < count; ++index) (first + index).get(unordered, got[index]);
    (first + count).get(unordered, std::span(got).subspan(count));
    fence();
    EXPECT_TRUE(got == counting(3 * count));
  });
}

TEST(fence, gives_the_tasks_first_failure_once_and_completes_the_rest) {
  if (num_locales() == 1) GTEST_SKIP() << "needs a second locale";
  const remote_block<std::int64_t> good(last_locale());
  unmapped_on<std::int64_t>(last_locale()).put(unordered, 1, site("first.cpp", 1));
  unmapped_on<std::int64_t>(last_locale()).put(unordered, 1, site("second.cpp", 2));
  good.ptr().put(unordered, 5);
  EXPECT_NO_THROW(async(fence).get());
  EXPECT_THAT(fence, ThrowsMessage<error>(HasSubstr("put at first.cpp:1")));
  EXPECT_NO_THROW(fence());
  EXPECT_EQ(good.ptr().get(), 5);
}

TEST(fence, is_implied_by_the_end_of_a_task_or_a_remote_body) {
  in_each_memory<std::int64_t>(1, [](global_ptr<std::int64_t> total) {
    const auto add_many = [total] {
      for (int round = 0; round < 100; ++round) total.add(unordered, 1);
    };
    async(add_many).get();
    on(num_locales() / 2, add_many);
    EXPECT_EQ(total.load(), 200);
  });
  if (num_locales() == 1) return;
  const auto put_badly = [] { unmapped_on<int>(here() == 0 ? 1 : 0).put(unordered, 1, site("late.cpp", 3)); };
  EXPECT_THAT([&] { async(put_badly).get(); }, ThrowsMessage<error>(HasSubstr("late.cpp:3")));
  EXPECT_THAT([&] { on(1, put_badly); }, ThrowsMessage<error>(HasSubstr("late.cpp:3")));
}

TEST(fence, is_missed_by_a_task_that_asked_for_a_result) {
  in_each_memory<std::int64_t>(100, [](global_ptr<std::int64_t> first) {
    const auto forget = [first] {
      std::vector<std::int64_t> gone_before_the_answer(100);
      first.get(unordered, gone_before_the_answer, site("forgot.cpp", 4));
    };
    const auto says_so = ThrowsMessage<error>(HasSubstr("get at forgot.cpp:4: its task ended without a fence"));
    EXPECT_THAT([&] { async(forget).get(); }, says_so);
    EXPECT_THAT([&] { on(last_locale(), forget); }, says_so);
  });
}

TEST(fence, that_is_missed_does_not_hide_the_tasks_own_exception) {
  const remote_block<std::int64_t> block(last_locale());
  const auto fail_midway = [word = block.ptr()] {
    std::int64_t got = 0;
    word.get(unordered, got);
    throw std::domain_error("kept");
  };
  EXPECT_THROW(async(fail_midway).get(), std::domain_error);
  EXPECT_THROW(on(last_locale(), fail_midway), std::domain_error);
}

TEST(fence, is_not_owed_for_a_call_that_failed) {
  const auto fail_at_once = [] {
    std::int64_t got = 0;
    EXPECT_THROW(global_ptr<std::int64_t>().get(unordered, got), error);
    EXPECT_THROW(global_ptr<std::int64_t>().fetch_add(unordered, 1, got), error);
  };
  EXPECT_NO_THROW(async(fail_at_once).get());
}

// Between hosts each long run is a transfer, and the first is under way when the second is refused.
TEST(fence, stores_no_result_of_a_call_that_failed_midway) {
  constexpr std::size_t run = 1000;
  const remote_block<std::int64_t> block(last_locale(), run);
  block.ptr().put(counting(run));
  std::int64_t earlier = 0;
  block.ptr().get(unordered, earlier);
  std::vector<std::int64_t> got(2 * run);
  EXPECT_THROW(block.ptr().get_strided(unordered, got.data(), {{run, 1, 1}, {2, run, std::ptrdiff_t{1} << 40U}}),
               error);
  std::ranges::fill(got, -1);
  fence();
  EXPECT_EQ(std::ranges::count(got, -1), std::ssize(got));
  EXPECT_EQ(earlier, 1);
}

// The definition in the ABI's comment, one element at a time.
void copy_by_definition(unsigned char* target, const unsigned char* source, std::size_t element,
                        std::span<const corbel_dimension> shape) {
  if (shape.empty()) return static_cast<void>(std::copy_n(source, element, target));
  for (std::ptrdiff_t index = 0; index < static_cast<std::ptrdiff_t>(shape[0].count); ++index) {
    copy_by_definition(target + index * shape[0].target_stride, source + index * shape[0].source_stride, element,
                       shape.subspan(1));
  }
}

// Lays the dimensions out in some order, with or without gaps, and turns some round. Returns the offset of the start.
std::ptrdiff_t lay_out(std::vector<corbel_dimension>& shape, std::ptrdiff_t corbel_dimension::* stride,
                       std::size_t element, std::mt19937& random) {
  if (random() % 3 == 0) std::ranges::shuffle(shape, random);
  auto next = static_cast<std::ptrdiff_t>(element);
  std::ptrdiff_t start = 0;
  for (corbel_dimension& each : shape) {
    if (random() % 3 == 0) next += next / 8 + 1;
    each.*stride = random() % 4 == 0 ? -next : next;
    if (each.*stride < 0) start += next * static_cast<std::ptrdiff_t>(each.count - 1);
    next *= static_cast<std::ptrdiff_t>(each.count);
  }
  return start;
}

// Runs `call(how)` in one of the three ways, to its end.
template <class Call>
corbel_status complete(std::size_t way, Call call) {
  corbel_transfer handle = nullptr;
  corbel_status status = call(std::array{CORBEL_BLOCKING, CORBEL_UNORDERED, &handle}[way % 3]);
  if (status == CORBEL_OK) status = corbel_transfer_wait(handle);
  return status == CORBEL_OK ? corbel_fence() : status;
}

TEST(strided, agrees_with_its_definition_for_random_shapes_of_each_rank) {
  constexpr std::size_t room = 400'000;
  std::mt19937 random(7);
  bytes source(room);
  for (unsigned char& each : source) each = static_cast<unsigned char>(random());
  in_each_memory<unsigned char>(room, [&](global_ptr<unsigned char> first) {
    bytes expected(room);
    for (std::size_t rank = 0; rank <= CORBEL_MAX_DIMENSIONS; ++rank) {
      const std::size_t element = rank > 12  ? 1
                                  : rank > 3 ? std::array{1U, 3U, 4U, 8U}[rank % 4]
                                             : 9000U >> (rank / 3 * 9);
      std::vector<corbel_dimension> shape(rank);
      for (corbel_dimension& each : shape) each.count = rank > 8 ? 2 : 1 + random() % 3;
      const std::ptrdiff_t to = lay_out(shape, &corbel_dimension::target_stride, element, random);
      const std::ptrdiff_t from = lay_out(shape, &corbel_dimension::source_stride, element, random);
      const std::size_t way = random();
      ASSERT_EQ(complete(way,
                         [&](corbel_transfer* how) {
                           return corbel_put_strided((first + to).handle(), source.data() + from, element,
                                                     static_cast<int>(rank), shape.data(), how, nullptr);
                         }),
                CORBEL_OK);
      copy_by_definition(expected.data() + to, source.data() + from, element, shape);
      ASSERT_TRUE(contents(first, room) == expected) << "put of rank " << rank;

      for (corbel_dimension& each : shape) std::swap(each.target_stride, each.source_stride);
      bytes got(room);
      bytes wanted(room);
      ASSERT_EQ(complete(way,
                         [&](corbel_transfer* how) {
                           return corbel_get_strided(got.data() + from, (first + to).handle(), element,
                                                     static_cast<int>(rank), shape.data(), how, nullptr);
                         }),
                CORBEL_OK);
      copy_by_definition(wanted.data() + from, expected.data() + to, element, shape);
      ASSERT_TRUE(got == wanted) << "get of rank " << rank;
    }
  });
}

TEST(strided, broadcasts_transposes_and_reads_an_overlapping_source_first) {
  const remote_block<int> block(0, 6);
  const int seven = 7;
  block.ptr().put_strided(&seven, {{3, 2, 0}});
  EXPECT_THAT(contents(block.ptr(), 6), testing::ElementsAre(7, 0, 7, 0, 7, 0));
  block.ptr().put({1, 2, 3, 4, 5, 6});
  block.ptr().put_strided(block.ptr().local(), {{2, 1, 3}, {3, 2, 1}});
  EXPECT_THAT(contents(block.ptr(), 6), testing::ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST(strided, moves_a_large_block_of_rows_whole_and_nothing_between_them) {
  constexpr std::size_t rows = 1100;
  constexpr std::size_t width = 125;
  const auto sent = counting(rows * width);
  std::vector<std::int64_t> expected(rows * (width + 1));
  for (std::size_t each = 0; each < sent.size(); ++each) expected[each + each / width] = sent[each];
  const remote_block<std::int64_t> block(last_locale(), expected.size());
  std::vector<std::int64_t> whole(expected.size());
  block.ptr().put(whole);
  const corbel_dimension out{rows, 8 * (width + 1), 8 * width};
  const corbel_dimension back{rows, 8 * width, 8 * (width + 1)};
  std::vector<std::int64_t> got(sent.size());
  const corbel_gptr first = block.ptr().handle();
  ASSERT_EQ(corbel_put_strided(first, sent.data(), 8 * width, 1, &out, CORBEL_BLOCKING, nullptr), CORBEL_OK);
  ASSERT_EQ(corbel_get_strided(got.data(), first, 8 * width, 1, &back, CORBEL_BLOCKING, nullptr), CORBEL_OK);
  block.ptr().get(whole);
  EXPECT_TRUE(whole == expected);
  EXPECT_TRUE(got == sent);
}

TEST(indexed, scatters_and_gathers_over_several_packets) {
  constexpr std::int64_t count = 5000;
  const auto sent = counting(count);
  std::vector<std::int64_t> indices(count);
  std::vector<std::int64_t> expected(2 * count);
  for (std::size_t each = 0; each < indices.size(); ++each) {
    indices[each] = static_cast<std::int64_t>(each) * 7919 % (2 * count) - count;
    expected[static_cast<std::size_t>(indices[each] + count)] = sent[each];
  }
  in_each_memory<std::int64_t>(2 * count, [&](global_ptr<std::int64_t> first) {
    (first + count).put_indexed(indices, sent);
    EXPECT_TRUE(contents(first, 2 * count) == expected);
    std::vector<std::int64_t> got(count);
    transfer gathering = (first + count).get_indexed(nonblocking, std::vector(indices), got);
    gathering.wait();
    EXPECT_TRUE(got == sent);
  });
}

// The owner's threads serve the packets side by side, and ThreadSanitizer must see no race in that.
template <std::size_t Bytes>
void put_many_times_to_few_places() {
  using element = std::array<unsigned char, Bytes>;
  constexpr std::size_t count = 120'000;
  constexpr std::size_t places = 3;
  std::vector<std::int64_t> indices(count);
  std::vector<element> sent(count);
  for (std::size_t each = 0; each < count; ++each) {
    indices[each] = static_cast<std::int64_t>(each % places);
    sent[each].fill(static_cast<unsigned char>(1 + each % (places * 80)));
  }
  const auto expect_own_bytes = [](global_ptr<element> first) {
    for (std::size_t place = 0; const element& got : contents(first, places)) {
      for (const unsigned char byte : got) EXPECT_TRUE(byte != 0 && (byte - 1U) % places == place) << place;
      ++place;
    }
  };
  in_each_memory<element>(2 * places, [&](global_ptr<element> first) {
    first.put_indexed(indices, sent);
    expect_own_bytes(first);
    (first + places).put_strided(sent.data(), {{places, 1, 1}, {count / places, 0, places}});
    expect_own_bytes(first + places);
  });
}

TEST(indexed, may_write_one_place_from_many_packets_as_may_strided) {
  put_many_times_to_few_places<8>();
  put_many_times_to_few_places<13>();
}

TEST(indexed, reads_indices_that_it_overwrites_first) {
  const remote_block<std::int64_t> block(0, 4);
  const std::span order(block.ptr().local(), 4);
  block.ptr().put({2, 3, 1, 0});
  block.ptr().put_indexed(order, counting(4));
  EXPECT_THAT(order, testing::ElementsAre(4, 3, 1, 2));

  std::array<std::int64_t, 4> shifted{2, 1, 0, -1};
  block.ptr().get_indexed(std::span(shifted).first(3), std::span(shifted).last(3));
  EXPECT_THAT(shifted, testing::ElementsAre(2, 1, 3, 4));
}

TEST(strided, refuses_bad_shapes_as_does_indexed) {
  const remote_block<std::int64_t> block(last_locale(), 2);
  std::array<std::int64_t, 2> two{1, 2};
  const auto put = [&](const std::vector<corbel_dimension>& shape) {
    return corbel_put_strided(block.ptr().handle(), two.data(), 8, static_cast<int>(shape.size()), shape.data(),
                              CORBEL_BLOCKING, nullptr);
  };
  const auto get = [&](std::int64_t index) {
    return corbel_get_indexed(two.data(), block.ptr().handle(), 8, std::array{std::int64_t{0}, index}.data(), 2, 8,
                              CORBEL_BLOCKING, nullptr);
  };
  constexpr std::ptrdiff_t far = std::ptrdiff_t{1} << 50U;
  EXPECT_EQ(put(std::vector<corbel_dimension>(16, {1, 8, 8})), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(put({{3, PTRDIFF_MAX, 0}}), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(put({{2, PTRDIFF_MIN, 0}}), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(put({{far, 0, 0}, {far, 0, 0}}), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(put({{2, far, 8}}), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(put({{2, -far, 8}}), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(put({{SIZE_MAX, far, far}, {0, 8, 8}}), CORBEL_OK);
  EXPECT_EQ(get(INT64_MAX), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(get(-far), CORBEL_BAD_ADDRESS);
  EXPECT_THROW(block.ptr().get_indexed(counting(1), two), error);
  EXPECT_THAT(contents(block.ptr(), 2), testing::Each(0));
  if (num_locales() > 1) {
    EXPECT_THROW(unmapped_on<std::int64_t>(1).get_strided(two.data(), {{2, 1, 2}}), error);
  }
}

// What the kernel has counted on this process's TCP connections, without what it had to send again.
struct wire_use {
  std::uint64_t packets = 0;  // sent; those received include the peer's repeats
  std::uint64_t bytes = 0;    // both ways
};

wire_use wire_use_so_far() {
  wire_use all;
  for (int descriptor = 0; descriptor < 256; ++descriptor) {
    tcp_info facts{};
    socklen_t size = sizeof facts;
    if (::getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &facts, &size) != 0) continue;
    all.packets += facts.tcpi_data_segs_out - facts.tcpi_total_retrans;
    all.bytes += facts.tcpi_bytes_sent - facts.tcpi_bytes_retrans + facts.tcpi_bytes_received;
  }
  return all;
}

// The least of three runs, since the first makes contact.
template <class Action>
wire_use wire_use_of(Action action) {
  wire_use least{UINT64_MAX, UINT64_MAX};
  for (int run = 0; run < 3; ++run) {
    const wire_use before = wire_use_so_far();
    action();
    const wire_use after = wire_use_so_far();
    least = {std::min(least.packets, after.packets - before.packets),
             std::min(least.bytes, after.bytes - before.bytes)};
  }
  return least;
}

TEST(over_tcp, a_small_operation_is_one_request_and_a_scattered_one_a_few_packets) {
  if (!is_on_another_host(last_locale())) GTEST_SKIP() << "needs a locale whose heap is not mapped";
  constexpr std::size_t count = 10'000;
  in_each_memory<std::uint64_t>(2 * count, [&](global_ptr<std::uint64_t> first) {
    if (!is_on_another_host(first.locale())) return;
    std::vector<std::uint64_t> data(count);
    EXPECT_EQ(wire_use_of([&] { first.put(1); }).packets, 1U);
    EXPECT_EQ(wire_use_of([&] { data[0] = first.get(); }).packets, 1U);
    EXPECT_EQ(wire_use_of([&] { first.fetch_add(1); }).packets, 1U);
    EXPECT_EQ(wire_use_of([&] { (first + 1).put_signal(std::span(data).first(100), signal_add(first)); }).packets, 1U);

    // TCP may join messages into one packet, but their headers would still show in the bytes.
    const auto expect_few = [](wire_use used, std::uint64_t payload) {
      // The most is 11 requests, on each of which a provider may spend several packets.
      EXPECT_LT(used.packets, 50U);
      EXPECT_THAT(used.bytes, testing::AllOf(testing::Ge(payload), testing::Lt(payload + payload / 10)));
    };
    const auto indices = counting(count);
    expect_few(wire_use_of([&] { first.put_strided(data.data(), {{count, 2, 1}}); }), 8 * count);
    expect_few(wire_use_of([&] { first.get_strided(data.data(), {{count, 1, 2}}); }), 8 * count);
    expect_few(wire_use_of([&] { first.put_indexed(indices, data); }), 16 * count);
    expect_few(wire_use_of([&] { first.get_indexed(indices, data); }), 16 * count);
  });
}

}  // namespace
}  // namespace corbel::test
