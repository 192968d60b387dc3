// Saving a profile, and loading one.
#include "rt/profile/profile_file.hpp"

#include <fmt/core.h>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"
#include "rt/base/text_file.hpp"

namespace corbel::rt::profile {

profile from_file_text(std::string_view text, const std::string& path) {
  try {
    return from_json(text);
  } catch (const failure& problem) {
    throw failure(problem.status(), fmt::format("cannot use {}: {}", printable(path), problem.what()));
  }
}

void save(const profile& taken, const std::string& path) { replace_file(path, to_json(taken)); }

profile load(const std::string& path) { return from_file_text(read_text_file(path), path); }

}  // namespace corbel::rt::profile
