// Choosing among the functions of one name, as C++ does. Where these rules cannot tell, the call is refused.
#include <algorithm>

#include "rt/gpu/source/opencl/translator.hpp"

namespace corbel::rt::gpu::opencl {
namespace {

enum class fit : std::uint8_t { exact, promotion, conversion, none };

fit fit_of(const declared& parameter, const initialiser& argument) {
  const type* to = parameter.of;
  if (!argument.value) return parameter.is_generic() ? fit::none : fit::conversion;
  const operand& given = *argument.value;
  const type* from = given.of;
  if (to->is == kind::deduced) return fit::exact;
  if (to->is == kind::pointer) {
    if (from->is != kind::pointer && from->is != kind::array) return fit::none;
    const bool is_const = from->is == kind::array ? given.is_const : from->has_const_elements;
    return parameter.is_generic() || (from->element == to->element && (to->has_const_elements || !is_const))
               ? fit::exact
               : fit::none;
  }
  if (parameter.is_reference && !parameter.is_const) {
    return from == to && given.is != category::value && !given.is_const ? fit::exact : fit::none;
  }
  if (from == to) return fit::exact;
  if (!from->is_number() || !to->is_number() || from->is_scoped || to->is == kind::enumeration) return fit::none;
  const bool is_promotion = from->is == kind::real ? to->is == kind::real && to->bytes > from->bytes
                                                   : to == promoted(from) || to == from->element;
  return is_promotion ? fit::promotion : fit::conversion;
}

// Lower is better. Between two references or two pointers, the one that adds no const wins.
std::strong_ordering compare_for(const initialiser& argument, const declared& a, const declared& b) {
  if (const auto order = fit_of(a, argument) <=> fit_of(b, argument); order != 0 || !argument.value) return order;
  const operand& given = *argument.value;
  if (a.is_reference && b.is_reference && given.is != category::value && !given.is_const)
    return a.is_const <=> b.is_const;
  if (a.of->is == kind::pointer && b.of->is == kind::pointer &&
      !(given.of->is == kind::array ? given.is_const : given.of->has_const_elements)) {
    return a.of->has_const_elements <=> b.of->has_const_elements;
  }
  return std::strong_ordering::equal;
}

bool is_better(const function& a, const function& b, std::span<const initialiser> arguments) {
  bool wins = !a.is_generic() && b.is_generic();
  for (std::size_t n = 0; n < arguments.size(); ++n) {
    // Which types a list suits is not worked out.
    if (!arguments[n].value && a.parameters[n].of != b.parameters[n].of) return false;
    const std::strong_ordering order = compare_for(arguments[n], a.parameters[n], b.parameters[n]);
    if (order > 0) return false;
    wins = wins || order < 0;
  }
  return wins;
}

}  // namespace

// Those that the name was found to mean, and those beside the types of the arguments.
std::vector<function*> translator::candidates(std::string_view name, const symbol* found, bool is_qualified,
                                              initialisers arguments) const {
  std::vector<function*> all;
  const auto add = [&](const symbol& meaning, bool sees_later) {
    for (function* each : meaning.overloads) {
      if ((sees_later || is_visible(each->order)) && std::ranges::count(all, each) == 0) all.push_back(each);
    }
  };
  if (found != nullptr) add(*found, false);
  if (is_qualified) return all;
  for (const initialiser& each : arguments) {
    const type* of = each.value ? each.value->of : nullptr;
    while (of != nullptr && of->home == nullptr) of = of->element;
    for (const scope* beside = of != nullptr ? of->home : nullptr; beside != nullptr; beside = beside->outer) {
      if (const auto entry = beside->symbols.find(name); entry != beside->symbols.end())
        add(entry->second, frame_.is_generic);
      if (beside->is_namespace) break;
    }
  }
  return all;
}

// Null if none takes the arguments. `is_exact` says that it is no template, and that it converts none.
function* translator::best_of(std::span<function* const> all, initialisers arguments, bool& is_exact) const {
  const auto worst_fit = [&](const function* each) {
    const std::vector<function::parameter>& wanted = each->parameters;
    if (arguments.size() > wanted.size() ||
        (arguments.size() < wanted.size() && wanted[arguments.size()].preset.empty()))
      return fit::none;
    fit worst = fit::exact;
    for (std::size_t n = 0; n < arguments.size(); ++n) worst = std::max(worst, fit_of(wanted[n], arguments[n]));
    return worst;
  };
  std::vector<function*> viable(all.begin(), all.end());
  std::erase_if(viable, [&](const function* each) { return worst_fit(each) == fit::none; });
  if (viable.empty()) return nullptr;
  for (function* each : viable) {
    if (!std::ranges::all_of(
            viable, [&](const function* other) { return other == each || is_better(*each, *other, arguments); }))
      continue;
    is_exact = worst_fit(each) == fit::exact && !each->is_generic();
    return each;
  }
  in_.refuse(fmt::format("it is not clear which '{}' is meant", viable.front()->result.name),
             "Cast the arguments, or give the functions different names.");
}

}  // namespace corbel::rt::gpu::opencl
