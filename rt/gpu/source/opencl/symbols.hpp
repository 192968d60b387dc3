// What the names of a text stand for.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "rt/gpu/source/opencl/operand.hpp"

namespace corbel::rt::gpu::opencl {

// What a declaration says. Its type may have `auto` in it, and the memory that a pointer reaches is still open.
struct declared {
  const type* of = nullptr;
  bool is_const = false;
  bool is_reference = false;
  std::string name{};

  [[nodiscard]] bool is_generic() const noexcept {
    return (of->is == kind::pointer ? of->element : of)->is == kind::deduced;
  }
};

// A declaration that has met its value, which leaves nothing open. A reference is stored as a pointer.
struct binding {
  const type* stored = nullptr;
  bool is_const = false;
  bool is_reference = false;
  std::string value{};
  std::optional<std::int64_t> known{};
};

// A function is translated when it is called, once for each way in which its parameters are bound.
struct function {
  struct parameter : declared {
    word_list preset{};  // its default argument
  };
  struct instance {
    std::string spelling;
    std::optional<binding> result{};  // nothing while it is being translated
  };

  declared result;  // with the function's name
  std::vector<parameter> parameters{};
  word_list body{};  // with the closing brace alone; empty if it has only been declared
  scope* home = nullptr;
  std::size_t order = 0;       // of its first declaration
  std::size_t body_order = 0;  // of its definition
  std::map<std::string, instance> instances{};

  [[nodiscard]] bool is_generic() const { return std::ranges::any_of(parameters, &parameter::is_generic); }
};

// At most one of these is set, except that functions may overload one of the library's.
struct symbol {
  std::optional<operand> value{};
  std::optional<declared> named_type{};
  scope* space = nullptr;
  std::vector<function*> overloads{};
  std::string library{};  // its name in the standard library
  std::size_t order = 0;  // counts all declarations
};

struct scope {
  scope* outer = nullptr;
  bool is_block = false;
  bool is_namespace = false;
  std::map<std::string, symbol, std::less<>> symbols{};
};

}  // namespace corbel::rt::gpu::opencl
