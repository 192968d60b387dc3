// Declarations, in a preamble and in a block.
#include "rt/gpu/source/opencl/translator.hpp"
#include "rt/jit/source.hpp"

namespace corbel::rt::gpu::opencl {

// Up to a closing brace, or the end.
void translator::outer_declarations() {
  const auto level = deeper();
  while (!in_.at_end() && in_.peek() != "}") {
    if (in_.take_if("corbel_use_names")) {
      use_kernel_names();
    } else if (!in_.take_if("corbel_std_alias")) {
      declaration();
    }
  }
}

// Returns what stands for it in a block.
std::string translator::declaration() {
  if (in_.take_if(";")) return "";
  if (in_.take_if("using")) {
    using_declaration();
    return "";
  }
  if (in_.take_if("namespace")) {
    namespace_definition();
    return "";
  }
  // The host's compiler has checked it.
  if (in_.take_if("static_assert")) {
    in_.take_until(";");
    return "";
  }

  const specified common = specifiers();
  std::string text;
  if (in_.take_if(";")) return text;
  do {
    const declared each = declarator(common);
    if (each.name.empty() && in_.peek() == "[" && scope_->is_block) {
      const std::vector<std::string_view> names = binding_names();
      in_.expect("=");
      text += unpack(each, names, assignment());
    } else if (each.name.empty()) {
      in_.refuse_next("a name");
    } else if (common.is_typedef) {
      declare(*scope_, each.name, {.named_type = each});
    } else if (in_.peek() == "(" && !scope_->is_block) {
      if (function_declaration(each)) return text;
    } else {
      text += variable(common, each);
    }
  } while (in_.take_if(","));
  in_.expect(";");
  return text;
}

std::string translator::variable(const specified& common, declared each) {
  each.is_const = each.is_const || common.is_constexpr;
  if (scope_->is_block ? common.is_static && !common.is_constexpr : !each.is_const) {
    refuse_lasting_variable(in_.where(), each.name);
  }
  binding bound{each.of};
  if (in_.take_if("(")) {
    bound = bind(each, {.list = take_list(")")});
  } else if (in_.take_if("=") || in_.peek() == "{") {
    bound = bind(each, take_initialiser());
  } else if (each.of->has_presets) {
    bound = bind(each, {});
  } else if (each.is_const || each.is_reference || each.of->is == kind::pointer || each.of->bytes == 0) {
    in_.refuse(fmt::format("'{}' has no initialiser", each.name), "Give it its value where it is declared.");
  }
  if (scope_->is_block) return define(each.name, bound);
  outer_constant(each, bound);
  return "";
}

// A number is a macro, since OpenCL would not let a function initialise a variable.
void translator::outer_constant(const declared& each, const binding& bound) {
  if (bound.stored->is == kind::pointer) {
    in_.refuse(fmt::format("'{}' is a pointer or a reference outside a function", each.name), "Make it a copy.");
  }
  operand meaning =
      bound.known ? whole_constant(bound.stored, *bound.known) : operand{new_spelling(each.name), bound.stored};
  meaning.is_const = meaning.is_named = true;
  if (bound.stored->is_aggregate()) {
    meaning.is = category::place;
    meaning.in = memory::constant;
    outside_ += fmt::format("{}__constant {} = {};", jit::line_marker(in_.where().file, in_.where().line),
                            declaration_of(bound.stored, meaning.text), bound.value);
  } else if (!bound.known) {
    outside_ += fmt::format("\n#define {} ({})\n", meaning.text, bound.value);
  }
  declare(*scope_, each.name, {std::move(meaning)});
}

// A variable of a block.
std::string translator::define(std::string_view name, const binding& bound) {
  const std::string spelling = new_spelling(name);
  operand meaning = operand_of(bound, spelling);
  meaning.is_named = !bound.is_reference;
  declare(*scope_, name, {std::move(meaning)});
  return fmt::format("{}{}{}; ", declaration_of(bound.stored, spelling, bound.is_const),
                     bound.value.empty() ? "" : " = ", bound.value);
}

std::vector<std::string_view> translator::binding_names() {
  std::vector<std::string_view> names;
  in_.expect("[");
  do {
    names.push_back(in_.take_name());
  } while (in_.take_if(","));
  in_.expect("]");
  return names;
}

// A structured binding.
std::string translator::unpack(declared whole, std::span<const std::string_view> names, const operand& given) {
  if (given.of->members.size() != names.size()) {
    in_.refuse("a structured binding needs a struct with as many members", "Use indices for an array.");
  }
  whole.of = given.of;
  whole.is_const = whole.is_const || (whole.is_reference && given.is_const);
  std::string text = define("(whole)", bind(whole, {given}));
  const operand kept = *find("(whole)")->value;
  for (std::size_t n = 0; n < names.size(); ++n)
    declare(*scope_, names[n], {member_of(kept, given.of->members[n].name)});
  return text;
}

std::int64_t translator::constant_expression(std::string_view what) {
  const operand given = assignment();
  if (given.known) return *given.known;
  in_.refuse(fmt::format("{} is not a constant", what),
             "Make it of whole numbers alone: literals, constexpr variables, and items that are corbel::constant(n).");
}

}  // namespace corbel::rt::gpu::opencl
