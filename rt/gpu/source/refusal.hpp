// Saying that a kernel's text has something that a GPU cannot run.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::gpu {

struct text_place {
  std::string_view file;
  std::uint32_t line = 0;
};

// In the form of a compiler's message.
[[noreturn]] inline void refuse_text(text_place where, std::string_view what, std::string_view remedy) {
  throw failure(CORBEL_GPU_ERROR,
                fmt::format("{}:{}: error: {}\n  {}", printable(where.file), where.line, printable(what), remedy));
}

// The device would have a copy of its own, which the program never sees.
[[noreturn]] inline void refuse_lasting_variable(text_place where, std::string_view name) {
  refuse_text(where,
              fmt::format("'{}' is a static or global variable, which a GPU cannot share with the program", name),
              "Make it constexpr, or pass it through corbel::with.");
}

}  // namespace corbel::rt::gpu
