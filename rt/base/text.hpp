// Numbers and names as people type and read them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::rt {

std::string_view trimmed(std::string_view text) noexcept;
std::string lower_case(std::string_view text);

// The parts between separators. Like lines, the last may have one after it, and an empty text has none.
std::vector<std::string_view> split(std::string_view text, char separator);

// Of UTF-8.
std::size_t characters_in(std::string_view text) noexcept;

// A whole number with nothing but spaces around it.
std::optional<std::uint64_t> parse_count(std::string_view text) noexcept;

// A size such as "4096", "4G", "4GiB", "4 gb" or "1.5g". Every unit is a power of 1,024, as in Slurm and Docker.
std::optional<std::uint64_t> parse_size(std::string_view text);

// "512 B", "1.5 KiB", "12.0 GiB".
std::string format_size(std::uint64_t bytes);

// "1,234,567".
std::string format_count(std::uint64_t count);

// "1 block", "2 blocks".
std::string format_count(std::uint64_t count, std::string_view noun);

// `text` with control characters and broken UTF-8 written as \xNN, so that a program's names cannot drive a terminal.
std::string printable(std::string_view text);

}  // namespace corbel::rt
