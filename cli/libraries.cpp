#include "cli/libraries.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "cli/prefix.hpp"
#include "rt/base/error.hpp"

namespace corbel::cli {

std::string folder_of_library(const char* file) {
  const std::filesystem::path prefix = install_prefix();
  // The second is the build tree's.
  for (const char* folder : {CORBEL_LIBDIR, "lib"}) {
    if (std::filesystem::exists(prefix / folder / file)) return (prefix / folder).lexically_normal();
  }
  throw rt::failure(CORBEL_SYSTEM_ERROR, fmt::format("there is no {} in {}\n  Install Corbel again.", file,
                                                     (prefix / CORBEL_LIBDIR).string()));
}

}  // namespace corbel::cli
