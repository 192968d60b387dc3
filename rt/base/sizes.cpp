// The refusal of a size that no buffer can have.
#include "rt/base/sizes.hpp"

#include <fmt/core.h>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt {

void throw_impossible_size(std::string_view what, std::uint64_t count, std::string_view unit) {
  throw failure(CORBEL_BAD_ARGUMENT,
                fmt::format("{} has {}, and {}", what, format_count(count, unit), impossible_size));
}

}  // namespace corbel::rt
