// Running a closure on other locales: on, fast_on, async_on, coforall_locales and scope::begin_on.
//
// A body is called as const. It captures plain values only, and gets anything else through `with`.
#pragma once

#include <corbel/abi/remote.h>

#include <corbel/error.hpp>
#include <corbel/future.hpp>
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
#include <vector>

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

inline corbel_status keep_reply(void* slot, int /*locale*/, const void* data, std::size_t bytes) noexcept {
  const auto* const first = static_cast<const unsigned char*>(data);
  return invoke_body([&] { static_cast<std::vector<unsigned char>*>(slot)->assign(first, first + bytes); });
}

// `send_call` is corbel_on or corbel_fast_on.
template <class Send, class Call>
typename Call::result call_and_wait(Send send_call, int locale, const Call& call, site where) {
  using result = typename Call::result;
  const auto send = [&](corbel_receive_fn receive, void* slot) {
    check(send_call(locale, &Call::template serve<!std::is_void_v<result>>, call.request.data(), call.request.size(),
                    receive, slot, where.handle()));
  };
  if constexpr (std::is_void_v<result>) {
    send(nullptr, nullptr);
  } else {
    std::optional<result> slot;
    send(&receive_result<result>, &slot);
    // A value of no bytes, such as an empty tuple, makes no reply.
    if (!slot.has_value()) return decoder(nullptr, 0).take<result>();
    return result(std::move(*slot));
  }
}

}  // namespace detail

// Runs `body` on `locale`, waits for it, and returns a copy of its result. It copies and throws the same whether or not
// `locale` is here().
template <class F, class... Items>
auto on(int locale, const detail::arguments<Items...>& given, F body, site where = std::source_location::current()) {
  return detail::call_and_wait(corbel_on, locale, detail::remote_call(body, given), where);
}

template <class F>
auto on(int locale, F body, site where = std::source_location::current()) {
  return corbel::on(locale, with(), std::move(body), where);
}

// As `on`, for a short handler that never waits or communicates. It needs no task and no free worker. A locale runs one
// handler at a time; corbel_fast_on has the rules.
template <class F, class... Items>
auto fast_on(int locale, const detail::arguments<Items...>& given, F handler,
             site where = std::source_location::current()) {
  return detail::call_and_wait(corbel_fast_on, locale, detail::remote_call(handler, given), where);
}

template <class F>
auto fast_on(int locale, F handler, site where = std::source_location::current()) {
  return corbel::fast_on(locale, with(), std::move(handler), where);
}

// As `on`, but it returns a future as soon as the call is on its way.
template <class F, class... Items>
[[nodiscard]] auto async_on(int locale, const detail::arguments<Items...>& given, F body,
                            site where = std::source_location::current()) {
  const detail::remote_call call(body, given);
  using result = typename decltype(call)::result;
  constexpr bool replies = !std::is_void_v<result>;
  return detail::future_maker::make<result>(where, [&](detail::future_state<result>& state) {
    if constexpr (replies) {
      state.decode = [](const std::vector<unsigned char>& bytes) {
        return detail::decoder(bytes.data(), bytes.size()).take<result>();
      };
    }
    detail::check(corbel_begin_on(&state.task, locale, &decltype(call)::template serve<replies>, call.request.data(),
                                  call.request.size(), replies ? &detail::keep_reply : nullptr, &state.reply,
                                  where.handle()));
  });
}

template <class F>
[[nodiscard]] auto async_on(int locale, F body, site where = std::source_location::current()) {
  return corbel::async_on(locale, with(), std::move(body), where);
}

// Runs `function` and returns its result. Any communication by it, or by the tasks of the scopes and loops that it
// opens, throws a corbel::error that names the line.
template <std::invocable Function>
std::invoke_result_t<Function&> local_only(Function function, site where = std::source_location::current()) {
  return detail::call_through(corbel_local_only, function, where);
}

// Runs `body` once on every locale, all at the same time, and waits for all. Then it throws the exception of the lowest
// locale that had one; a collective call that failed only because another body did yields to that body's.
template <class F, class... Items>
void coforall_locales(const detail::arguments<Items...>& given, F body, site where = std::source_location::current()) {
  const detail::remote_call call(body, given);
  detail::check(corbel_coforall_locales(&decltype(call)::template serve<false>, call.request.data(),
                                        call.request.size(), nullptr, nullptr, where.handle()));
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
                                call.request.size(), nullptr, nullptr, where.handle()));
}

}  // namespace v1
}  // namespace corbel
