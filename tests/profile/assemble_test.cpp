// The tree that a locale records into, and the joining of parts that may be damaged.
#include <gmock/gmock.h>

#include <bit>
#include <random>
#include <thread>

#include "rt/base/error.hpp"
#include "rt/profile/part.hpp"
#include "rt/profile/profile_file.hpp"
#include "rt/profile/recording.hpp"
#include "rt/profile/tick.hpp"

namespace corbel::rt::profile {
namespace {

namespace trail = task::trail;
using trail::node_id, trail::node_kind;

std::vector<std::uint64_t> folded(const std::vector<std::uint64_t>& calls) {
  node_id stack = 0;
  for (const std::uint64_t each : calls) stack = extend_folded(stack, node_kind::call, each);
  std::vector<std::uint64_t> kept;
  for (; stack != 0; stack = trail::node_at(stack).outer) kept.insert(kept.begin(), trail::node_at(stack).value);
  return kept;
}

TEST(tree, folding_cuts_repeated_turns_and_loses_no_call) {
  ASSERT_TRUE(trail::open_tree());
  EXPECT_THAT(folded({1, 2, 2, 2, 3}), testing::ElementsAre(1, 2, 3));
  EXPECT_THAT(folded({1, 9, 2, 9, 3}), testing::ElementsAre(1, 9, 2, 9, 3));
  EXPECT_THAT(folded({1, 2, 3, 2, 3, 2, 3, 2, 3, 4}), testing::ElementsAre(1, 2, 3, 4));
}

TEST(tree, threads_that_add_at_once_find_every_node) {
  ASSERT_TRUE(trail::open_tree());
  const auto add_all = [] {
    for (std::uint64_t value = 0; value < 20'000; ++value) {
      const node_id made = extend(0, node_kind::spawn_filter, value);
      ASSERT_EQ(trail::node_at(made).value, value);
      ASSERT_NE(find(0, node_kind::spawn_filter, value), 0);
    }
  };
  const std::jthread other(add_all);
  add_all();
}

// Locale 0 spawns inside a loop that writes "grid", and locale 1 takes five samples in the task.
std::vector<locale_part> two_parts() {
  locale_part first{.tick_ns = 1000, .length_ns = 5000, .threadless_ns = {0}};
  first.traffic.locales = 2;
  locale_part second = first;
  second.locale = 1;
  first.sites = {{}, {}, {"a.cpp", 7, ""}, {"a.cpp", 3, "grid"}};
  const std::uint64_t nowhere = part_node::in_no_module << part_node::offset_bits;
  first.nodes = {{},
                 {0, node_kind::call, nowhere | 10},
                 {1, node_kind::spawn},
                 {0, node_kind::statement, 2},
                 {3, node_kind::writes, 3},
                 {0, node_kind::nest, 4, 9}};
  second.nodes = {{},
                  {0, node_kind::spawn_filter},
                  {1, node_kind::remote_stack, 2},
                  {2, node_kind::call, nowhere | 20},
                  {0, node_kind::remote_nest, 5},
                  {3, node_kind::context, 4},
                  {5, node_kind::tick, std::bit_cast<std::uint64_t>(tick_key{}), 5}};
  return {first, second};
}

TEST(assemble, a_sample_is_joined_to_the_stack_and_statement_of_another_locale) {
  const std::vector parts = two_parts();
  const profile whole = assemble(std::vector{encode(parts[1]), encode(parts[0])});
  EXPECT_THAT(whole.samples, testing::ElementsAre(sample{1, 0, state::computing, 1, 0, none, 5}));
  EXPECT_THAT(whole.stacks, testing::ElementsAre(stack_node{none, 0, false}, stack_node{0, 1, true}));
  EXPECT_THAT(whole.statements, testing::ElementsAre(statement{statement_kind::loop, "a.cpp", 7, {0}, {}, 9}));
  EXPECT_THAT(whole.variables, testing::ElementsAre(variable{"grid", "a.cpp", 3}));
  EXPECT_THAT(whole.flaws, testing::IsEmpty());
}

TEST(assemble, a_missing_or_cut_part_is_named_and_the_rest_is_kept) {
  const std::vector parts = two_parts();
  const profile whole = assemble(std::vector{encode(parts[0]).substr(0, 40), encode(parts[1])});
  EXPECT_THAT(whole.flaws, testing::ElementsAre(testing::HasSubstr("cannot be read"), testing::HasSubstr("locale 0")));
  EXPECT_EQ(whole.samples.size(), 1);
  EXPECT_THROW(assemble(std::vector<std::string>{"CORBELP9"}), failure);
}

TEST(assemble, damaged_parts_give_a_sound_profile) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 3000; ++round) {
    std::vector parts = two_parts();
    for (int harm = 0; harm < 3; ++harm) {
      std::vector<part_node>& nodes = parts[random() % 2].nodes;
      part_node& hit = nodes[1 + (random() % (nodes.size() - 1))];
      if (random() % 2 == 0) hit.kind = static_cast<node_kind>(random() % 16);
      hit.value = (random() % 3 << (16 * (random() % 4))) | random() % 8;
    }
    std::vector encoded{encode(parts[0]), encode(parts[1])};
    if (round % 2 == 0) encoded[0][random() % encoded[0].size()] = static_cast<char>(random());
    // The reader checks every index.
    EXPECT_NO_THROW(from_json(to_json(assemble(encoded)))) << round;
  }
}

}  // namespace
}  // namespace corbel::rt::profile
