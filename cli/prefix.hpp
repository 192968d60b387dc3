// Where this command is installed.
#pragma once

#include <filesystem>

namespace corbel::cli {

// From the command's own place, so that an installation can be moved.
inline std::filesystem::path install_prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

}  // namespace corbel::cli
