#include "rt/gpu/source/opencl/types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <type_traits>

namespace corbel::rt::gpu::opencl {

const type* fundamental(std::string_view name) {
  const auto integer = [](const char* spelling, std::size_t bytes, bool is_signed, int rank) {
    return type{kind::integer, spelling, bytes, bytes, is_signed, rank};
  };
  // OpenCL's char is always signed, and its long has 64 bits.
  static const std::map<std::string_view, type> all{
      {"void", {kind::nothing, "void"}},
      {"auto", {kind::deduced, "auto"}},
      {"bool", {kind::boolean, "bool", 1, 1}},
      {"char", integer(std::is_signed_v<char> ? "char" : "uchar", 1, std::is_signed_v<char>, 1)},
      {"signed char", integer("char", 1, true, 1)},
      {"unsigned char", integer("uchar", 1, false, 1)},
      {"short", integer("short", 2, true, 2)},
      {"unsigned short", integer("ushort", 2, false, 2)},
      {"int", integer("int", 4, true, 3)},
      {"unsigned int", integer("uint", 4, false, 3)},
      {"long", integer("long", 8, true, 4)},
      {"unsigned long", integer("ulong", 8, false, 4)},
      {"long long", integer("long", 8, true, 5)},
      {"unsigned long long", integer("ulong", 8, false, 5)},
      {"float", {kind::real, "float", 4, 4, true, 6}},
      {"double", {kind::real, "double", 8, 8, true, 7}},
  };
  const auto found = all.find(name);
  return found == all.end() ? nullptr : &found->second;
}

const type* promoted(const type* number) {
  if (number->is == kind::enumeration) number = number->element;
  return number->rank < fundamental("int")->rank ? fundamental("int") : number;
}

const type* common_type(const type* a, const type* b) {
  const type* higher = promoted(a);
  const type* lower = promoted(b);
  if (higher->rank < lower->rank) std::swap(higher, lower);
  if (higher->is == kind::real || !higher->is_signed || lower->is_signed || higher->bytes > lower->bytes) return higher;
  return higher->rank == lower->rank ? lower : fundamental("unsigned long long");
}

std::string declaration_of(const type* of, std::string_view name, bool is_const) {
  if (of->is == kind::array) return declaration_of(of->element, fmt::format("{}[{}]", name, of->count), is_const);
  if (of->is != kind::pointer) return fmt::format("{}{} {}", is_const ? "const " : "", of->spelling, name);
  const char* const in = of->elements_in == memory::global     ? "__global "
                         : of->elements_in == memory::constant ? "__constant "
                                                               : "";
  const std::string pointer = fmt::format("*{}{}", is_const ? "const " : "", name);
  return in + declaration_of(of->element, of->element->is == kind::array ? fmt::format("({})", pointer) : pointer,
                             of->has_const_elements);
}

const type* type_table::pointer_to(const type* element, bool is_const, memory in) {
  return shared({.is = kind::pointer,
                 .bytes = 8,
                 .alignment = 8,
                 .element = element,
                 .has_const_elements = is_const,
                 .elements_in = in});
}

const type* type_table::array_of(const type* element, std::int64_t count) {
  return shared({.is = kind::array,
                 .bytes = element->bytes * static_cast<std::size_t>(std::max<std::int64_t>(count, 0)),
                 .alignment = element->alignment,
                 .element = element,
                 .count = count,
                 .has_presets = element->has_presets});
}

const type* type_table::shared(type wanted) {
  const auto found = std::ranges::find_if(all_, [&](const type& each) {
    return each.is == wanted.is && each.element == wanted.element && each.count == wanted.count &&
           each.has_const_elements == wanted.has_const_elements && each.elements_in == wanted.elements_in;
  });
  return found != all_.end() ? &*found : add(std::move(wanted));
}

}  // namespace corbel::rt::gpu::opencl
