// Running a closure on other locales: on, coforall_locales and scope::begin_on.
//
// A body is called as const. It captures plain values only, and gets anything else through `with`.
#pragma once

#include <corbel/abi/remote.h>

#include <corbel/error.hpp>
#include <corbel/plain.hpp>
#include <corbel/site.hpp>
#include <corbel/task.hpp>
#include <corbel/travel.hpp>
#include <corbel/with.hpp>
#include <cstddef>
#include <optional>
#include <source_location>
#include <tuple>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {
namespace detail {

// Both ends of a call of F with these values.
template <class F, class... Values>
struct remote_call {
  static_assert(std::is_invocable_v<const F&, Values...>,
                "corbel: the body must take the values of corbel::with(...), by value or by const reference, and must "
                "not be mutable. To change a captured value, copy it inside the body.");
  using result = std::remove_cvref_t<std::invoke_result_t<const F&, Values...>>;

  template <class... Items>
  remote_call(const std::type_identity_t<F>& body, const arguments<Items...>& given) {
    require_plain_closure<F>();
    if constexpr (plain<F> || function_pointer<F>) request.put(body);
    request.put(given.items);
  }

  template <bool Replies>
  static corbel_status serve(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
    return invoke_body([&] {
      // A closure that failed the check has had its one error message.
      if constexpr (plain<F> || function_pointer<F>) {
        decoder received(argument, bytes);
        const auto body = received.take<F>();
        auto values = received.take<std::tuple<Values...>>();
        if constexpr (Replies) {
          encoder answer;
          answer.put<result>(std::apply(body, std::move(values)));
          check(corbel_reply_write(reply, answer.data(), answer.size()));
        } else {
          static_cast<void>(std::apply(body, std::move(values)));
        }
      }
    });
  }

  encoder request;
};

template <class F, class... Items>
remote_call(F, const arguments<Items...>&) -> remote_call<F, std::remove_cvref_t<Items>...>;

template <class T>
corbel_status receive_result(void* slot, int /*locale*/, const void* data, std::size_t bytes) noexcept {
  return invoke_body([&] { static_cast<std::optional<T>*>(slot)->emplace(decoder(data, bytes).take<T>()); });
}

}  // namespace detail

// Runs `body` on `locale`, waits for it, and returns a copy of its result. It copies and throws the same whether or not
// `locale` is here().
template <class F, class... Items>
auto on(int locale, const detail::arguments<Items...>& given, F body, site where = std::source_location::current()) {
  const detail::remote_call call(body, given);
  using result = typename decltype(call)::result;
  const auto send = [&](corbel_receive_fn receive, void* slot) {
    detail::check(corbel_on(locale, &decltype(call)::template serve<!std::is_void_v<result>>, call.request.data(),
                            call.request.size(), receive, slot, where.handle()));
  };
  if constexpr (std::is_void_v<result>) {
    send(nullptr, nullptr);
  } else {
    std::optional<result> slot;
    send(&detail::receive_result<result>, &slot);
    // A value of no bytes, such as an empty tuple, makes no reply.
    if (!slot.has_value()) return detail::decoder(nullptr, 0).take<result>();
    return result(std::move(*slot));
  }
}

template <class F>
auto on(int locale, F body, site where = std::source_location::current()) {
  return corbel::on(locale, with(), std::move(body), where);
}

// Runs `body` once on every locale, all at the same time, and waits for all. Then it throws the exception of the lowest
// locale that had one.
template <class F, class... Items>
void coforall_locales(const detail::arguments<Items...>& given, F body, site where = std::source_location::current()) {
  const detail::remote_call call(body, given);
  detail::check(corbel_on_all(&decltype(call)::template serve<false>, call.request.data(), call.request.size(), nullptr,
                              nullptr, where.handle()));
}

template <class F>
void coforall_locales(F body, site where = std::source_location::current()) {
  corbel::coforall_locales(with(), std::move(body), where);
}

template <class Closure>
void scope::begin_on(int locale, const Closure& closure, site where) {
  begin_on(locale, with(), closure, where);
}

template <class Arguments, class Closure>
  requires requires(const Arguments& arguments) { arguments.items; }
void scope::begin_on(int locale, const Arguments& arguments, const Closure& closure, site where) {
  const detail::remote_call call(closure, arguments);
  detail::check(corbel_begin_on(handle(), locale, &decltype(call)::template serve<false>, call.request.data(),
                                call.request.size(), where.handle()));
}

}  // namespace v1
}  // namespace corbel
