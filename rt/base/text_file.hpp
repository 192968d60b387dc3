// Reading a file that a person wrote or saved.
#pragma once

#include <cstdint>
#include <string>

namespace corbel::rt {

// For a file that a person types, and for one that a program saves. A larger one was named by mistake.
constexpr std::uint64_t most_typed_file_bytes = std::uint64_t{16} << 20U;
constexpr std::uint64_t most_saved_file_bytes = std::uint64_t{4} << 30U;

// The text as UTF-8, without a byte order mark and with "\n" at each line's end. UTF-16 is known by its mark. Reading
// stops at the first zero byte, which is kept, so that a core dump named by mistake does not fill the memory.
// Throws a failure that names the file, also if it has more than `most_bytes`.
std::string read_text_file(const std::string& path, std::uint64_t most_bytes = most_saved_file_bytes);

}  // namespace corbel::rt
