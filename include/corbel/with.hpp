// The arguments of a remote call or a loop.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class... Items>
struct arguments {
  std::tuple<Items...> items;
};

// A variable is not copied until it is sent. A temporary is kept, and a function becomes a pointer.
template <class Given>
using held = std::conditional_t<std::is_lvalue_reference_v<Given> && !std::is_function_v<std::remove_cvref_t<Given>>,
                                const std::remove_reference_t<Given>&, std::decay_t<Given>>;

}  // namespace detail

// Lists the values that a body is given, each as a copy of its own. The list refers to the variables in it, so it is
// best written in the call itself.
template <class... Given>
[[nodiscard]] detail::arguments<detail::held<Given>...> with(Given&&... given) {
  return {std::tuple<detail::held<Given>...>(std::forward<Given>(given)...)};
}

}  // namespace v1
}  // namespace corbel
