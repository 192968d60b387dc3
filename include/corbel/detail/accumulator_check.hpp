// Refuses a loop's body that takes an accumulator by value, and so would lose all that it adds. Beside views, which are
// taken as `auto`, that is an easy slip.
#pragma once

#include <corbel/loop_state.hpp>
#include <corbel/range.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class Item>
inline constexpr bool is_reduction = false;
template <class T, class Op>
inline constexpr bool is_reduction<reduction<T, Op>> = true;

// What the body gets for an item.
template <class Item>
struct passed_as {
  using type = typename loop_item<Item>::state&;
};

// The arguments before the items, as a tuple: R indices.
template <std::size_t R>
using index_arguments = decltype(std::tuple_cat(point<R>()));

// To call a generic body with other types would compile it for them. So it is only set against a rival overload, which
// is not const and thus never loses: the rival wins, or else the body matches an argument better and the call is
// ambiguous.
template <class Body, class... Parameters>
struct with_rival : Body {
  using Body::operator();
  void operator()(Parameters...);
};

template <class... Parameters>
struct function_body {
  void operator()(Parameters...) const;
};
template <class Result, class... Parameters>
function_body<Parameters...> as_class(Result (*body)(Parameters...));
template <class Body>
  requires(std::is_class_v<Body> && !std::is_final_v<Body>)
Body as_class(const Body& body);
// Nothing can be derived from a final class, so only one with a single, plain call operator is checked.
template <class Result, class Body, class... Parameters>
function_body<Parameters...> as_class(Result (Body::*call)(Parameters...) const);
template <class Body>
  requires std::is_final_v<Body>
auto as_class(const Body& body) -> decltype(detail::as_class(&Body::operator()));

struct any_argument {
  any_argument(const auto& /*given*/) noexcept {}
};

// Whether a rival wins whose parameters are the arguments' own types, but for `Probe` at `Place`.
template <class Body, class Arguments, std::size_t Place, class Probe, std::size_t... Each>
constexpr bool rival_wins(std::index_sequence<Each...> /*all*/) noexcept {
  using rivals = with_rival<Body, std::conditional_t<Each == Place, Probe, std::tuple_element_t<Each, Arguments>>...>;
  return std::is_invocable_v<rivals&, std::tuple_element_t<Each, Arguments>...>;
}

// Any parameter beats a conversion, if the body can be called at all. Only a reference beats a volatile reference.
template <class Body, class Arguments, std::size_t Place>
constexpr bool takes_a_copy() noexcept {
  constexpr std::make_index_sequence<std::tuple_size_v<Arguments>> all;
  using accumulator = std::remove_reference_t<std::tuple_element_t<Place, Arguments>>;
  return !detail::rival_wins<Body, Arguments, Place, any_argument>(all) &&
         detail::rival_wins<Body, Arguments, Place, const volatile accumulator&>(all);
}

template <class Body, class... Items, class... Leading, std::size_t... Place>
constexpr bool copies_an_accumulator(const std::tuple<Leading...>* /*types*/,
                                     std::index_sequence<Place...> /*all*/) noexcept {
  using arguments = std::tuple<Leading..., typename passed_as<Items>::type...>;
  const auto copies = []<class Item, std::size_t At>() {
    if constexpr (is_reduction<Item>) return detail::takes_a_copy<Body, arguments, At>();
    return false;
  };
  return (copies.template operator()<Items, sizeof...(Leading) + Place>() || ...);
}

// `Leading` is a tuple of the arguments before the items.
template <class Body, class Leading, class... Items>
constexpr void require_accumulators_by_reference() noexcept {
  if constexpr ((is_reduction<Items> || ...) && requires(const Body& given) { detail::as_class(given); }) {
    using body = decltype(detail::as_class(std::declval<const Body&>()));
    static_assert(!detail::copies_an_accumulator<body, Items...>(static_cast<const Leading*>(nullptr),
                                                                 std::index_sequence_for<Items...>()),
                  "corbel: the body takes the accumulator of a reduce_into by value, so what it adds would be lost. "
                  "Take it by reference, as auto& or double&.");
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel
