// A kernel taken apart: what any generator of code needs to know of it, for whichever processor.
#pragma once

#include <corbel/abi/kernel.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "rt/base/options.hpp"

namespace corbel::rt::jit {

struct parameter {
  std::string declaration;  // as written, without attributes: "const auto& x"
  std::string name;         // empty if it has none
  bool is_assigned = false;

  auto operator<=>(const parameter&) const = default;
};

// As corbel_kernel_item, with its parameter.
struct item : parameter {
  int role = 0;
  int count = 0;
  std::string type;
  std::size_t bytes = 0;

  [[nodiscard]] bool is_constant() const noexcept {
    return role == CORBEL_KERNEL_CONSTANT || role == CORBEL_KERNEL_CONSTANT_ARRAY;
  }
  [[nodiscard]] bool is_view() const noexcept {
    return role == CORBEL_KERNEL_VIEW || role == CORBEL_KERNEL_STRIDED_VIEW;
  }
  auto operator<=>(const item&) const = default;
};

struct kernel_form {
  std::vector<parameter> indices;
  std::vector<item> items;
  std::string body;  // with its braces
  std::string preamble;
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t body_line = 0;
  std::uint32_t flags = 0;

  [[nodiscard]] bool is_exact_under(math_mode option) const noexcept {
    return option == math_mode::exact && (flags & CORBEL_KERNEL_FAST_MATH) == 0;
  }
  // "the kernel at FILE:LINE"
  [[nodiscard]] std::string title() const;
  auto operator<=>(const kernel_form&) const = default;
};

// Its preamble, its parameters, their types and its body, for finding the words that it uses.
std::string whole_text_of(const kernel_form& form);

// Throws a failure for all that corbel_kernel_create refuses.
kernel_form form_of(const corbel_kernel_source& source);

}  // namespace corbel::rt::jit
