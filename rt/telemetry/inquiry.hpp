// Asking a running locale for what its page does not hold. The asker sets a word of the page's header and wakes a futex
// there. The locale's inspector, a thread that sleeps until then, writes the answer to a file beside the page.
//
// Neither side waits for the other, so either may be stopped or killed at any point. An answer serves everyone who
// asked before it was begun, and outlives a locale that does not reach the end of corbel_finalize.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rt/telemetry/run_dir.hpp"

namespace corbel::rt::telemetry {

// The values are on the page. Add at the end, and give the new one its files' suffix below.
enum class inquiry : std::uint8_t { tasks, profile };
constexpr std::array<std::string_view, 2> answer_suffixes{".tasks", ".profile"};

inline std::string answer_path(const std::string& page, inquiry what) {
  return page + std::string(answer_suffixes[static_cast<std::size_t>(what)]);
}

// An answer's file is this and then the answer, which has a version of its own.
struct answer_header {
  static constexpr std::array<char, 8> own_magic{'C', 'O', 'R', 'B', 'E', 'L', 'A', '1'};

  std::array<char, 8> magic = own_magic;
  std::uint64_t begun = 0;  // see `wall_time`
};

struct answer {
  std::uint64_t begun = 0;
  std::string bytes;
};

// `page` is another process's, and open for writing. `argument` is not 0. False if the locale takes no such inquiry.
bool inquire(const page_file& page, inquiry what, std::uint64_t argument) noexcept;

// The latest answer, unless there is none that was begun at `since` or later. Never blocks. Throws a failure if the
// file is no answer, or is longer than `most_bytes`.
std::optional<answer> read_answer(const std::string& page, inquiry what, std::uint64_t since, std::size_t most_bytes);

}  // namespace corbel::rt::telemetry
