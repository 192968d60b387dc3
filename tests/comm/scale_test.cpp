// 256 locales on one machine: the shape of a spawn on all of them, and what each of them holds.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <sstream>
#include <string>

#include "rt/base/file.hpp"
#include "rt/telemetry/report.hpp"
#include "tests/support/process.hpp"

namespace corbel::test {
namespace {

struct job_shape {
  int depth = 0;
  std::uint64_t most_spawns_sent = 0;
  int kib = 0;
  int descriptors = 0;
  int mappings = 0;
};

job_shape shape_of(int locales, const std::string& transport) {
  const scratch_dir folder;
  const std::string path = folder.path() + "/report.json";
  const outcome ended = run({{CORBEL_COMMAND, "run", "-n", std::to_string(locales), "--workers", "1", "--transport",
                              transport, "--report", path, std::string(CORBEL_TEST_BIN) + "/comm_scale_job"}});
  EXPECT_EQ(ended.status, 0) << ended.err;
  job_shape found;
  std::istringstream(ended.out) >> found.kib >> found.descriptors >> found.mappings;

  std::map<int, int> parent_of;
  std::map<int, std::uint64_t> sent_by;
  for (const auto& row : rt::telemetry::from_json(rt::read_file(path).value_or("")).by_peer) {
    if (row.op != "spawn") continue;
    EXPECT_TRUE(row.count == 1 && parent_of.emplace(row.to, row.from).second) << row.to << " was called twice";
    found.most_spawns_sent = std::max(found.most_spawns_sent, sent_by[row.from] += row.count);
  }
  for (int locale = 1; locale < locales; ++locale) {
    int hops = 0;
    for (int at = locale; at != 0 && hops < locales; at = parent_of.at(at)) ++hops;
    found.depth = std::max(found.depth, hops);
  }
  fmt::print("{} locales, {}: depth {}, fan-out {}, {} KiB, {} descriptors, {} shared mappings\n", locales, transport,
             found.depth, found.most_spawns_sent, found.kib, found.descriptors, found.mappings);
  return found;
}

// The least that a fan-out of 3 allows: depths 2 to 5 reach 13, 40, 121 and 364 locales.
void expect_tree(const job_shape& job, int depth) {
  EXPECT_EQ(job.depth, depth);
  EXPECT_EQ(job.most_spawns_sent, 3U);
  EXPECT_GT(job.kib, 0);
}

TEST(scale, from_16_to_256_locales_the_tree_deepens_by_two_and_a_locale_hardly_grows) {
  const job_shape few = shape_of(16, "auto");
  const job_shape many = shape_of(256, "auto");
  expect_tree(few, 3);
  expect_tree(many, 5);
  EXPECT_LE(many.kib - few.kib, 300);  // a page for each peer would be 960
  // Its neighbours in a few trees. Which of them it must wake depends on timing.
  EXPECT_GT(many.mappings, 0);
  EXPECT_LE(many.mappings, 256 / 4);
  EXPECT_LE(many.descriptors - few.descriptors, 2);
}

// Fewer, since libfabric reads all of /proc/kallsyms in each process that loads it.
TEST(scale, over_tcp_a_locale_connects_to_few_of_its_peers) {
  const job_shape few = shape_of(8, "ofi");
  const job_shape many = shape_of(64, "ofi");
  expect_tree(few, 2);
  expect_tree(many, 4);
  EXPECT_LE(many.kib, few.kib + few.kib / 4);
  // A collective has one more partner for each of the three doublings, and two locales may connect both ways at once.
  EXPECT_LE(many.descriptors - few.descriptors, 16);
}

}  // namespace
}  // namespace corbel::test
