// The functions of a preamble: keeping their declarations, and translating them when they are called.
#include <algorithm>

#include "rt/gpu/source/opencl/translator.hpp"
#include "rt/jit/source.hpp"

namespace corbel::rt::gpu::opencl {
namespace {

bool is_same_parameter(const declared& a, const declared& b) {
  return a.of == b.of && a.is_reference == b.is_reference && (!a.is_reference || a.is_const == b.is_const);
}

}  // namespace

// At its parameters. True if it had a body.
bool translator::function_declaration(const declared& result) {
  if (!scope_->is_namespace)
    in_.refuse("a member function is not translated to OpenCL", "Write a function outside the struct.");
  function made{result};
  in_.expect("(");
  if (in_.peek() == "void" && in_.peek(1) == ")") in_.take();
  while (!in_.take_if(")")) {
    function::parameter each{declarator(specifiers())};
    if (each.of->is == kind::array && !each.is_reference) {
      each.of = types_.pointer_to(each.of->element, std::exchange(each.is_const, false), memory::own);
    }
    if (in_.take_if("=")) each.preset = in_.take_until(", )");
    made.parameters.push_back(std::move(each));
    if (in_.peek() != ")") in_.expect(",");
  }
  if (in_.take_if("noexcept")) in_.take_until("{ ; ->");
  if (in_.take_if("->")) {
    made.result = type_id();
    made.result.name = result.name;
  }

  function* kept = nullptr;
  for (function& earlier : functions_) {
    if (earlier.home == scope_ && earlier.result.name == result.name && earlier.body.empty() &&
        std::ranges::equal(earlier.parameters, made.parameters, is_same_parameter)) {
      kept = &earlier;
    }
  }
  if (kept == nullptr) {
    kept = &functions_.emplace_back(made);
    kept->home = scope_;
    kept->order = ++declarations_;
    declare(*scope_, result.name, {.overloads = {kept}});
  }
  if (!in_.take_if("{")) return false;
  for (std::size_t n = 0; n < made.parameters.size(); ++n)
    static_cast<declared&>(kept->parameters[n]) = made.parameters[n];
  const word_list inside = in_.take_until("}");
  in_.take();
  kept->body = {inside.data(), inside.size() + 1};
  kept->body_order = declarations_;
  return true;
}

operand translator::call(std::string_view name, const symbol* found, bool is_qualified,
                         std::vector<initialiser> arguments) {
  const std::vector<function*> all = candidates(name, found, is_qualified, arguments);
  bool is_exact = false;
  function* best = best_of(all, arguments, is_exact);
  const bool has_only_numbers =
      std::ranges::all_of(arguments, [](const initialiser& each) { return each.value && each.value->of->is_number(); });
  // The library takes any number as it is, so only an overload that does so too is preferred to it.
  if (found != nullptr && !found->library.empty() && (best == nullptr || (has_only_numbers && !is_exact))) {
    return library_call(found->library, arguments);
  }
  if (best != nullptr) return call_function(*best, std::move(arguments));
  if (!all.empty()) in_.refuse(fmt::format("no overload of '{}' takes these arguments", name), "Cast them.");
  in_.refuse(fmt::format("'{}' is not declared", name),
             "A kernel sees only its parameters, its preamble and the standard library's arithmetic.");
}

std::optional<operand> translator::overloaded_operator(std::string_view op, std::vector<initialiser> arguments) {
  const auto is_own = [](const initialiser& each) { return each.value && each.value->of->home != nullptr; };
  if (std::ranges::none_of(arguments, is_own)) return std::nullopt;
  const std::string name = fmt::format("operator{}", op);
  bool is_exact = false;
  function* best = best_of(candidates(name, find(name), false, arguments), arguments, is_exact);
  if (best == nullptr) return std::nullopt;
  // An operator for numbers may suit an enumeration better than the preamble's.
  if (!is_exact && std::ranges::all_of(arguments, [](const initialiser& each) {
        return each.value && each.value->of->is_number() && !each.value->of->is_scoped;
      })) {
    refuse_operands(op);
  }
  return call_function(*best, std::move(arguments));
}

operand translator::call_function(function& called, std::vector<initialiser> arguments) {
  if (called.body.empty())
    in_.refuse(fmt::format("'{}' has no body", called.result.name), "Define it in the preamble.");
  while (arguments.size() < called.parameters.size()) {
    const changed<cursor> text(in_, cursor(called.parameters[arguments.size()].preset, in_.where()));
    const changed<scope*> inside(scope_, called.home);
    const changed<frame> own(frame_, {.horizon = called.order, .start = declarations_});
    arguments.push_back(take_initialiser());
  }
  std::vector<binding> bound;
  std::string passed;
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    binding each = bind(called.parameters[n], arguments[n], true);
    passed += (n == 0 ? "" : ", ") + each.value;
    bound.push_back({each.stored, each.is_const, each.is_reference});
  }
  const function::instance& made = instantiate(called, bound);
  const std::string text = fmt::format("{}({})", made.spelling, passed);
  return made.result->is_reference ? operand_of(*made.result, text) : operand{text, made.result->stored};
}

const function::instance& translator::instantiate(function& called, std::span<const binding> bound) {
  // Types that OpenCL spells alike may still choose different overloads.
  std::string key;
  for (const binding& each : bound) key += fmt::format("{} ", static_cast<const void*>(each.stored));
  const auto [entry, is_new] = called.instances.try_emplace(key, function::instance{new_spelling(called.result.name)});
  function::instance& made = entry->second;
  if (!is_new && !made.result) {
    in_.refuse(fmt::format("'{}' is recursive, which OpenCL does not allow", called.result.name), "Use a loop.");
  }
  if (!is_new) return made;

  const text_place where = called.body.front().where;
  const changed<cursor> text(in_, cursor(called.body, where));
  const changed<scope*> inside(scope_, new_scope(called.home, true));
  const changed<frame> own(frame_,
                           {called.result, std::nullopt, called.body_order, declarations_, called.is_generic()});
  std::string parameters;
  for (std::size_t n = 0; n < bound.size(); ++n) {
    const std::string definition = define(called.parameters[n].name, bound[n]);
    parameters += (n == 0 ? "" : ", ") + definition.substr(0, definition.rfind(';'));
  }
  const std::string body = rest_of_block();
  made.result = frame_.returned.value_or(binding{fundamental("void")});
  outside_ += fmt::format(
      "{}CORBEL_INLINE {} {{{}", jit::line_marker(where.file, where.line),
      declaration_of(made.result->stored, fmt::format("{}({})", made.spelling, bound.empty() ? "void" : parameters)),
      body);
  return made;
}

}  // namespace corbel::rt::gpu::opencl
