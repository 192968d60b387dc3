// From an address of this process's code to its source line. libdw is loaded at the first call.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace corbel::rt::telemetry {

struct source_line {
  std::string file;        // as it was named to the compiler; "MODULE+0xOFFSET" if there is no line table
  std::uint32_t line = 0;  // 0 if there is none
};

// Nothing for an address in no executable or library. From any thread.
std::optional<source_line> source_line_at(std::uintptr_t address);

}  // namespace corbel::rt::telemetry
