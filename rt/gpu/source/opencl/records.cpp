// Structs and enumerations. Both languages give each member of a struct the next place that suits its alignment.
#include <algorithm>
#include <bit>

#include "rt/base/bytes.hpp"
#include "rt/gpu/source/opencl/translator.hpp"
#include "rt/jit/source.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu::opencl {

// After `struct`.
const type* translator::record_specifier() {
  const text_place where = in_.where();
  std::size_t alignment = 1;
  if (in_.take_if("alignas")) {
    in_.expect("(");
    alignment = static_cast<std::size_t>(constant_expression("an alignment"));
    if (!std::has_single_bit(alignment) || alignment > 128)
      in_.refuse("an alignment must be a power of two up to 128", "Lower it.");
    in_.expect(")");
  }
  if (jit::is_name(in_.peek()) && !is_among(in_.peek(1), "{ : ; final")) return named_type().of;
  const std::string_view name = jit::is_name(in_.peek()) ? in_.take() : "";
  in_.take_if("final");
  if (in_.peek() == ":") in_.refuse("a base class is not translated to OpenCL", "Make it a member.");
  if (in_.peek() == ";") in_.refuse("a struct without its members is not translated to OpenCL", "Define it here.");
  in_.expect("{");

  type& record = *types_.add({.is = kind::record,
                              .spelling = new_spelling(name),
                              .alignment = alignment,
                              .home = scope_,
                              .inner = new_scope(scope_, false)});
  declare(*scope_, name, {.named_type = declared{&record}});
  const changed<scope*> inside(scope_, record.inner);
  while (!in_.take_if("}")) {
    if (is_among(in_.peek(), "static constexpr using typedef static_assert ;")) {
      declaration();
    } else {
      data_members(record);
    }
  }
  if (record.members.empty()) in_.refuse("an empty struct is not translated to OpenCL", "Give it a member.");

  std::string members;
  for (const member& each : record.members) {
    record.alignment = std::max(record.alignment, each.of->alignment);
    record.bytes = round_up(record.bytes, each.of->alignment) + each.of->bytes;
    record.has_presets = record.has_presets || !each.preset.empty() || each.of->has_presets;
    members += declaration_of(each.of, fmt::format("m_{}", each.name)) + "; ";
  }
  record.bytes = round_up(record.bytes, record.alignment);
  outside_ += fmt::format("{}typedef struct __attribute__((aligned({}))) {{ {}}} {};",
                          jit::line_marker(where.file, where.line), record.alignment, members, record.spelling);
  return &record;
}

void translator::data_members(type& record) {
  const auto refuse_function = [&] {
    in_.refuse("a member function is not translated to OpenCL", "Write a function outside the struct.");
  };
  if (is_among(in_.peek(), "~ operator")) refuse_function();
  const specified common = specifiers();
  if (common.is_static || common.is_typedef) in_.refuse("'static' or 'typedef' must come first here", "Move it there.");
  if (common.of->is == kind::record && common.of->home == scope_ && in_.peek() == ";" &&
      find_in(*scope_, "") != nullptr) {
    in_.refuse("a struct without a name is not translated to OpenCL", "Give the member a name.");
  }
  if (in_.take_if(";")) return;
  do {
    const declared each = declarator(common);
    if (in_.peek() == "(" || each.name.starts_with("operator(") || each.name.starts_with("operator["))
      refuse_function();
    if (in_.peek() == ":") in_.refuse("a bit-field is not translated to OpenCL", "Use shifts and masks.");
    if (each.is_reference || each.of->is == kind::pointer || each.of->bytes == 0) {
      in_.refuse(fmt::format("the member '{}' is not a number, a struct or an array of these", each.name),
                 "Keep an index instead.");
    }
    // So that a default initialiser does not take it for something outside.
    declare(*scope_, each.name, {});
    member made{texts_.emplace_back(each.name), each.of, ""};
    if (in_.take_if("=") || in_.peek() == "{") made.preset = bind(each, take_initialiser()).value;
    record.members.push_back(std::move(made));
  } while (in_.take_if(","));
  in_.expect(";");
}

// After `enum`. An enumeration is its underlying type in OpenCL, and an enumerator a number.
const type* translator::enum_specifier() {
  const bool is_scoped = in_.take_if("class") || in_.take_if("struct");
  if (jit::is_name(in_.peek()) && !is_among(in_.peek(1), "{ :")) return named_type().of;
  const std::string_view name = jit::is_name(in_.peek()) ? in_.take() : "";
  const bool is_fixed = in_.take_if(":");
  const type* stored = is_fixed ? specifiers().of : fundamental("int");
  if (stored->is != kind::integer) in_.refuse("an enumeration must be stored as an integer", "Use std::uint8_t.");
  in_.expect("{");

  type made = *stored;
  made.is = kind::enumeration;
  made.element = stored;
  made.is_scoped = is_scoped;
  made.home = scope_;
  made.inner = new_scope(scope_, false);
  const type* enumeration = types_.add(std::move(made));
  declare(*scope_, name, {.named_type = declared{enumeration}});
  const changed<scope*> inside(scope_, enumeration->inner);
  for (std::uint64_t next = 0; !in_.take_if("}"); ++next) {
    const std::string_view enumerator = in_.take_name();
    if (in_.take_if("=")) next = static_cast<std::uint64_t>(constant_expression("an enumerator"));
    const symbol meaning{whole_constant(enumeration, static_cast<std::int64_t>(next))};
    if (meaning.value->known != static_cast<std::int64_t>(next)) {
      in_.refuse(fmt::format("the enumerator '{}' does not fit an int", enumerator), "Give the enumeration its type.");
    }
    declare(*scope_, enumerator, meaning);
    if (!is_scoped) declare(*enumeration->home, enumerator, meaning);
    if (in_.peek() != "}") in_.expect(",");
  }
  return enumeration;
}

}  // namespace corbel::rt::gpu::opencl
