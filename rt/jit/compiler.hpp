// The system's C++ compiler: finding it, and the command for a kernel.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rt/base/options.hpp"
#include "rt/jit/form.hpp"

namespace corbel::rt::jit {

class compiler {
 public:
  // Asks it for its version. Throws a failure if there is none that runs. `stop` is as in child_command.
  compiler(const jit_options& chosen, int stop);

  // The command without the names of its files.
  [[nodiscard]] std::vector<std::string> command_for(const kernel_form& form, bool is_exact) const;

  // For a kernel that must be exact: what to add to the command, if its library may have been fused all the same.
  [[nodiscard]] std::optional<std::string> flag_against_fusing(const kernel_form& form, std::string_view library) const;

  // All that decides its output besides the command and the files: its version, its variables, and the CPU.
  [[nodiscard]] const std::string& identity() const noexcept { return identity_; }

 private:
  [[nodiscard]] bool may_fuse_regardless(const kernel_form& form) const;
  [[nodiscard]] std::vector<std::string> flags_for_text(const kernel_form& form, bool is_exact) const;

  std::string path_;
  std::vector<std::string> user_flags_;
  std::string identity_;
  bool is_clang_ = false;
  std::optional<long> clang_version_;
  bool is_gcc_12_ = false;
};

}  // namespace corbel::rt::jit
