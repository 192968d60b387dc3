// The types of C++ that are translated, and how OpenCL C spells them. Two are the same if their addresses are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::rt::gpu::opencl {

struct scope;
struct type;

enum class kind : std::uint8_t {
  nothing,
  deduced,  // auto
  boolean,
  integer,
  real,
  enumeration,
  record,
  pointer,
  array,
  view,
  constants  // a constant_array
};

// OpenCL 1.2 has no pointer that can reach more than one of these.
enum class memory : std::uint8_t { own, global, constant };

struct member {
  std::string_view name;
  const type* of;
  std::string preset;  // its default initialiser, if it has one
};

struct type {
  kind is = kind::nothing;
  std::string spelling{};  // but for a pointer or an array
  std::size_t bytes = 0;   // 0 while it is incomplete
  std::size_t alignment = 1;
  bool is_signed = false;
  int rank = 0;  // of a number, in conversions

  // What a pointer, an array, a view or a constant array has; what an enumeration is stored as.
  const type* element = nullptr;
  bool has_const_elements = false;
  memory elements_in = memory::own;
  std::int64_t count = -1;  // of elements, if that is known; a view's rank
  std::size_t item = 0;     // a view's

  std::vector<member> members{};
  bool has_presets = false;  // some number in it has a default initialiser
  bool is_scoped = false;    // an enum class
  scope* home = nullptr;     // where it was declared
  scope* inner = nullptr;    // what it declares

  [[nodiscard]] bool is_whole() const noexcept {
    return is == kind::boolean || is == kind::integer || is == kind::enumeration;
  }
  [[nodiscard]] bool is_number() const noexcept { return is_whole() || is == kind::real; }
  [[nodiscard]] bool is_aggregate() const noexcept { return is == kind::record || is == kind::array; }
  // Copying one of these changes nothing, so a reference to one is a copy.
  [[nodiscard]] bool is_handle() const noexcept { return is == kind::view || is == kind::constants; }
};

// By C++'s shortest name, such as "unsigned long long", "void" or "auto". Null if there is none of that name.
const type* fundamental(std::string_view name);

// C++'s integral promotion, and its usual arithmetic conversions.
const type* promoted(const type* number);
const type* common_type(const type* a, const type* b);

// "__global const double (*name)[3]". The name may be empty.
std::string declaration_of(const type* of, std::string_view name, bool is_const = false);

// Owns the types of one translation.
class type_table {
 public:
  type* add(type made) { return &all_.emplace_back(std::move(made)); }
  const type* pointer_to(const type* element, bool is_const, memory in);
  const type* array_of(const type* element, std::int64_t count);

 private:
  const type* shared(type wanted);

  std::deque<type> all_;
};

}  // namespace corbel::rt::gpu::opencl
