// What the agent and its client hold of one job is bounded, whatever the job's files say.
#include <gmock/gmock.h>

#include <string>

#include "agent/profile_model.hpp"
#include "agent/site_tables.hpp"
#include "rt/base/error.hpp"

namespace corbel::agent {
namespace {

TEST(sizes, the_rows_of_a_job_take_at_most_256_mib) {
  // Each row holds the file's name twice, so a page has about 8 MiB of them.
  const std::string file(4000, 'f');
  constexpr std::uint32_t rows_of_page = 1000;
  site_tables tables;
  const auto add_page_of = [&](int locale) {
    rt::telemetry::page_counts page;
    page.memory.locale = locale;
    for (std::uint32_t row = 0; row < rows_of_page; ++row) {
      const std::uint32_t line = static_cast<std::uint32_t>(locale) * rows_of_page + row;
      page.sites.push_back({.file = file, .name = "", .line = line, .is_known = true, .live = {1, 8}});
    }
    tables.add(page);
  };
  int locale = 0;
  while (locale < 30) add_page_of(locale++);
  EXPECT_THAT(
      [&] {
        while (locale < 34) add_page_of(locale++);
      },
      testing::ThrowsMessage<rt::failure>(testing::HasSubstr("256 MiB")));
}

TEST(sizes, a_locales_part_of_a_profile_takes_at_most_256_mib) {
  const std::string mebibyte(std::size_t{1} << 20U, 'p');
  part_set parts;
  for (int piece = 0; piece < 256; ++piece) ASSERT_TRUE(parts.add({.locale = 0, .data = mebibyte}));
  EXPECT_FALSE(parts.add({.locale = 0, .data = "p"}));
  EXPECT_TRUE(parts.add({.locale = 1, .data = "p"}));
}

}  // namespace
}  // namespace corbel::agent
