// The limits of docs/limits.md, as a program meets them through the C ABI: at each, just past it, and far past it.
#include <corbel/corbel.h>
#include <gmock/gmock.h>

#include <array>
#include <climits>
#include <cstring>
#include <string>
#include <vector>

namespace {

using testing::HasSubstr;

constexpr std::size_t first_impossible = std::size_t{1} << 48U;
constexpr std::array<std::size_t, 3> impossible_sizes{first_impossible, INT64_MAX, SIZE_MAX};
constexpr const char* size_limit = "below 2^48 bytes";

std::array<std::int64_t, 8> words{};

int last_locale() { return corbel_num_locales() - 1; }

// Reads the error at once, before anything can replace it.
std::string outcome_of(corbel_status status) {
  return status == CORBEL_OK ? "ok" : std::to_string(status) + ": " + corbel_last_error()->message;
}

testing::Matcher<std::string> refused(const char* words_of_it, corbel_status status = CORBEL_BAD_ARGUMENT) {
  return testing::AllOf(testing::StartsWith(std::to_string(status) + ": "), HasSubstr(words_of_it));
}

std::size_t size_in(const void* argument) {
  std::size_t bytes = 0;
  std::memcpy(&bytes, argument, sizeof bytes);
  return bytes;
}

corbel_status do_nothing(const void* /*argument*/, std::size_t /*bytes*/, corbel_reply* /*reply*/) { return CORBEL_OK; }

std::string domain_outcome(const std::vector<corbel_range>& indices, int kind, const std::int64_t* halo = nullptr) {
  corbel_distribution how{};
  how.size = sizeof how;
  how.kind = kind;
  how.halo = halo;
  // Its failure shows that the tiles were not too many, and spares asking about each.
  if (kind == CORBEL_TILED) {
    how.owner = [](void*, const std::int64_t*, int*) { return corbel_fail(1, "asked", nullptr, 0); };
  }
  corbel_domain made;
  return outcome_of(corbel_domain_make(&made, static_cast<int>(indices.size()), indices.data(), &how, nullptr));
}

TEST(impossible_size, of_an_argument_is_refused_and_nothing_runs) {
  corbel_scope scope;
  ASSERT_EQ(corbel_scope_open(&scope), CORBEL_OK);
  corbel_aggregator* batches = nullptr;
  ASSERT_EQ(corbel_aggregator_create(&batches, 0, nullptr), CORBEL_OK);
  const int there = last_locale();
  const void* const from = words.data();
  for (const std::size_t bytes : impossible_sizes) {
    corbel_per_locale instances;
    const std::array outcomes{
        outcome_of(corbel_begin(
            &scope, [](void*) -> corbel_status { return 1; }, from, bytes, nullptr)),
        outcome_of(corbel_on(there, do_nothing, from, bytes, nullptr, nullptr, nullptr)),
        outcome_of(corbel_fast_on(there, do_nothing, from, bytes, nullptr, nullptr, nullptr)),
        outcome_of(corbel_coforall_locales(do_nothing, from, bytes, nullptr, nullptr, nullptr)),
        outcome_of(corbel_begin_on(&scope, there, do_nothing, from, bytes, nullptr, nullptr, nullptr)),
        outcome_of(corbel_per_locale_create(&instances, 8, 8, nullptr, nullptr, from, bytes, nullptr)),
        outcome_of(corbel_aggregate_on(
            batches, there, [](const void*, std::size_t) -> corbel_status { return 1; }, from, bytes, nullptr))};
    EXPECT_THAT(outcomes, testing::Each(refused(size_limit))) << bytes;
  }
  EXPECT_EQ(corbel_aggregator_destroy(batches), CORBEL_OK);
  EXPECT_EQ(corbel_scope_join(&scope, nullptr), CORBEL_OK);
}

TEST(impossible_size, of_a_reply_or_a_payload_reaches_the_caller_as_an_error) {
  const corbel_remote_fn replies = [](const void* argument, std::size_t, corbel_reply* reply) {
    return corbel_reply_write(reply, words.data(), size_in(argument));
  };
  const corbel_remote_fn fails = [](const void* argument, std::size_t, corbel_reply*) {
    return corbel_fail(7, "my own words", words.data(), size_in(argument));
  };
  const corbel_receive_fn receive = [](void*, int, const void*, std::size_t) -> corbel_status { return CORBEL_OK; };
  for (const std::size_t bytes : impossible_sizes) {
    const auto call = [&](corbel_remote_fn body) {
      return outcome_of(corbel_on(last_locale(), body, &bytes, sizeof bytes, receive, nullptr, nullptr));
    };
    EXPECT_THAT(call(replies), refused(size_limit));
    EXPECT_THAT(call(fails), testing::AllOf(refused("my own words", 7), HasSubstr(size_limit)));
  }
}

TEST(impossible_size, of_a_transfer_is_refused_outside_the_heap_too) {
  const std::int64_t index = 0;
  for (const int owner : {0, last_locale()}) {
    const corbel_gptr place = corbel_gptr_on(owner, reinterpret_cast<std::uintptr_t>(words.data()));
    const auto put_repeated = [&](std::size_t count) {
      const corbel_dimension in_place{count, 0, 0};
      return outcome_of(corbel_put_strided(place, words.data(), 1, 1, &in_place, CORBEL_BLOCKING, nullptr));
    };
    for (const std::size_t bytes : impossible_sizes) {
      EXPECT_THAT(outcome_of(corbel_put(place, &words[1], bytes, nullptr)), refused(size_limit, CORBEL_BAD_ADDRESS));
      EXPECT_THAT(outcome_of(corbel_get(&words[1], place, bytes, nullptr)), refused(size_limit, CORBEL_BAD_ADDRESS));
      EXPECT_THAT(outcome_of(corbel_put_indexed(place, words.data(), 1, &index, bytes, 1, CORBEL_BLOCKING, nullptr)),
                  refused(size_limit));
    }
    EXPECT_THAT(put_repeated(first_impossible), refused(size_limit));
    EXPECT_THAT(put_repeated(SIZE_MAX), refused("PTRDIFF_MAX"));
  }
}

TEST(impossible_size, in_a_collective_is_refused_on_every_member_and_the_team_goes_on) {
  const corbel_remote_fn member = [](const void* argument, std::size_t, corbel_reply*) {
    const std::size_t bytes = size_in(argument);
    const std::vector sizes(static_cast<std::size_t>(corbel_num_locales()), bytes);
    const corbel_reduction sum{sizeof sum, CORBEL_INT64, CORBEL_ADD, nullptr, nullptr, 0, 0};
    const corbel_team all = corbel_world();
    void* const to = words.data();
    const void* const from = &words[1];
    for (const std::string& each :
         {outcome_of(corbel_team_broadcast(all, to, bytes, 0, nullptr)),
          outcome_of(corbel_team_all_reduce(all, to, from, bytes, &sum, nullptr)),
          outcome_of(corbel_team_gather(all, to, nullptr, from, bytes, 0, nullptr)),
          outcome_of(corbel_team_all_gather(all, to, nullptr, from, bytes, nullptr)),
          outcome_of(corbel_team_all_to_all(all, to, sizes.data(), from, sizes.data(), nullptr))}) {
      if (!refused(size_limit).Matches(each)) return corbel_fail(1, each.c_str(), nullptr, 0);
    }
    return corbel_team_barrier(all, nullptr);
  };
  for (const std::size_t bytes : impossible_sizes) {
    EXPECT_EQ(outcome_of(corbel_coforall_locales(member, &bytes, sizeof bytes, nullptr, nullptr, nullptr)), "ok");
  }
}

TEST(impossible_size, for_a_loop_or_an_array_is_refused) {
  const corbel_range indices{0, 10};
  corbel_domain space;
  ASSERT_EQ(corbel_domain_block(&space, 1, &indices), CORBEL_OK);
  const corbel_array_use use{};
  corbel_object_type type{};
  type.size = sizeof type;
  type.element_bytes = 8;
  type.build = [](void*, std::size_t, const void*, std::size_t, corbel_site) -> corbel_status { return 1; };
  type.destroy = [](void*, std::size_t) {};
  const auto loop_with = [&](std::size_t uses, std::size_t bytes) {
    corbel_domain_loop loop{};
    loop.size = sizeof loop;
    loop.domain = &space;
    loop.uses = &use;
    loop.use_count = uses;
    loop.argument = words.data();
    loop.argument_bytes = bytes;
    loop.body = [](const void*, std::size_t, const corbel_range*, const corbel_view*, corbel_site) { return 1; };
    return outcome_of(corbel_forall_domain(&loop, nullptr));
  };
  for (const std::size_t size : impossible_sizes) {
    corbel_array made;
    corbel_share* share = nullptr;
    const std::array outcomes{
        loop_with(0, size), loop_with(size, 0), outcome_of(corbel_share_open(&share, &space, 0, &use, size, nullptr)),
        outcome_of(corbel_array_create_objects(&made, &space, &type, words.data(), size, nullptr))};
    EXPECT_THAT(outcomes, testing::Each(refused(size_limit))) << size;
  }
}

TEST(limit, of_a_domains_rank_indices_and_tiles_is_exact) {
  const auto of_rank = [](std::size_t rank) { return domain_outcome({rank, corbel_range{0, 2}}, CORBEL_BLOCK); };
  EXPECT_EQ(of_rank(6), "ok");
  EXPECT_THAT(of_rank(7), refused("from 1 to 6"));
  EXPECT_EQ(domain_outcome({corbel_range{0, INT64_MAX}}, CORBEL_CYCLIC), "ok");
  EXPECT_THAT(domain_outcome({corbel_range{-1, INT64_MAX}}, CORBEL_CYCLIC), refused("2^63"));
  EXPECT_THAT(domain_outcome({corbel_range{0, 1 << 24}}, CORBEL_TILED), refused("asked", 1));
  EXPECT_THAT(domain_outcome({corbel_range{-1, 1 << 24}}, CORBEL_TILED), refused("2^24"));
}

TEST(limit, of_a_halo_is_exact) {
  const auto with_halo = [](corbel_range indices, std::int64_t width) {
    return domain_outcome({indices}, CORBEL_BLOCK, &width);
  };
  EXPECT_EQ(with_halo({0, 10}, (1 << 30) - 1), "ok");
  for (const std::int64_t width : std::array<std::int64_t, 3>{1 << 30, -1, INT64_MAX}) {
    EXPECT_THAT(with_halo({0, 10}, width), refused("from 0 to 2^30 - 1"));
  }
  EXPECT_EQ(with_halo({INT64_MAX - 10, INT64_MAX - 1}, 1), "ok");
  EXPECT_THAT(with_halo({INT64_MAX - 10, INT64_MAX}, 1), refused("64 bits"));
}

TEST(limit, of_a_list_of_locales_is_checked_before_the_list_is_read) {
  const int only = 0;
  const corbel_range indices{0, 10};
  for (const int count : {65'537, INT_MAX}) {
    corbel_team team;
    EXPECT_THAT(outcome_of(corbel_team_create(&team, &only, count, nullptr)), refused("65,536"));
    corbel_distribution how{};
    how.size = sizeof how;
    how.kind = CORBEL_BLOCK;
    how.locales = &only;
    how.locale_count = count;
    corbel_domain space;
    EXPECT_THAT(outcome_of(corbel_domain_make(&space, 1, &indices, &how, nullptr)), refused("65,536"));
  }
}

TEST(limit, of_a_coforall_is_named) {
  const auto body = [](void*, std::int64_t) -> corbel_status { return 1; };
  EXPECT_THAT(outcome_of(corbel_coforall((std::int64_t{1} << 48U) + 1, body, nullptr, nullptr)), refused("2^48"));
}

TEST(limit, a_block_that_is_refused_for_its_alignment_names_that) {
  void* block = nullptr;
  EXPECT_THAT(outcome_of(corbel_allocate_aligned(&block, 8, std::size_t{1} << 62U, nullptr)),
              refused("8 B, aligned to 4.0 EiB", CORBEL_NO_MEMORY));
}

}  // namespace
