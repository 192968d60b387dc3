// What a loop's `with` can give each of its tasks: an accumulator, or state of its own.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

namespace corbel {
inline namespace v1 {

struct minimum {
  template <class T>
  constexpr T operator()(const T& left, const T& right) const {
    return right < left ? right : left;
  }
};

struct maximum {
  template <class T>
  constexpr T operator()(const T& left, const T& right) const {
    return left < right ? right : left;
  }
};

namespace detail {

template <class T, class Op>
struct reduction {
  using value_type = T;

  T* target;
  Op op;
  T identity;

  void fold(T& into, T&& partial) const { into = static_cast<T>(op(std::move(into), std::move(partial))); }
};

template <class Make>
struct task_state {
  Make make;
};

template <class Op, class T, template <class> class Standard>
constexpr bool is_op = std::is_same_v<Op, Standard<void>> || std::is_same_v<Op, Standard<T>>;

template <class T, class Op>
constexpr T identity_of() {
  using limits = std::numeric_limits<T>;
  if constexpr (is_op<Op, T, std::plus> || is_op<Op, T, std::bit_or> || is_op<Op, T, std::bit_xor> ||
                is_op<Op, T, std::logical_or>) {
    return T{};
  } else if constexpr (is_op<Op, T, std::multiplies> || is_op<Op, T, std::logical_and>) {
    return T(1);
  } else if constexpr (is_op<Op, T, std::bit_and>) {
    return static_cast<T>(~T{});
  } else if constexpr (std::is_same_v<Op, minimum> && limits::is_specialized) {
    return limits::has_infinity ? limits::infinity() : limits::max();
  } else if constexpr (std::is_same_v<Op, maximum> && limits::has_infinity) {
    return -limits::infinity();
  } else {
    static_assert(std::is_same_v<Op, maximum> && limits::is_specialized,
                  "corbel: the identity of this operation is not known. Pass it: reduce_into(x, op, identity).");
    return limits::lowest();
  }
}

// A copy on the task's stack can live in registers, since no store through a pointer can change it.
template <class T>
using near_copy =
    std::conditional_t<std::is_trivially_copy_constructible_v<T> && !std::is_array_v<T> && sizeof(T) <= 128, const T,
                       const T&>;

// One item of a `with`, for the length of one loop. Each task calls `start` for what the body is given, and `finish`
// when it has no more chunks. The caller calls `conclude` if all went well.
template <class Value>
class loop_item {
 public:
  using state = near_copy<Value>;
  loop_item(const Value& value, int /*parts*/) noexcept : value_(value) {}
  [[nodiscard]] state start() const { return value_; }
  void finish(const Value& /*seen*/, int /*part*/) noexcept {}
  void conclude() noexcept {}

 private:
  const Value& value_;
};

template <class T, class Op>
class loop_item<reduction<T, Op>> {
 public:
  using state = T;
  loop_item(const reduction<T, Op>& what, int parts) : what_(what), partials_(static_cast<std::size_t>(parts)) {}
  [[nodiscard]] state start() const { return what_.identity; }
  void finish(T& partial, int part) { partials_[static_cast<std::size_t>(part)].emplace(std::move(partial)); }
  // In the order of the parts, not of their ends, so that the result does not depend on timing.
  void conclude() {
    for (std::optional<T>& partial : partials_) {
      if (partial) what_.fold(*what_.target, std::move(*partial));
    }
  }

 private:
  const reduction<T, Op>& what_;
  std::vector<std::optional<T>> partials_;
};

template <class Make>
class loop_item<task_state<Make>> {
 public:
  using state = std::invoke_result_t<const Make&>;
  loop_item(const task_state<Make>& what, int /*parts*/) noexcept : what_(what) {}
  [[nodiscard]] state start() const { return what_.make(); }
  void finish(state& own, int /*part*/) {
    if constexpr (requires { own.flush(); }) own.flush();
  }
  void conclude() noexcept {}

 private:
  const task_state<Make>& what_;
};

}  // namespace detail

// The body gets a `T&` that starts as `identity`. When the loop ends, all of them are folded into `target` with `op`,
// which must be associative; under a dynamic or guided schedule, commutative too. If the loop throws, `target` is as
// it was.
template <class T, class Op>
[[nodiscard]] detail::reduction<T, Op> reduce_into(T& target, Op op, std::type_identity_t<T> identity) {
  return {std::addressof(target), std::move(op), std::move(identity)};
}

// For the arithmetic, bitwise and logical operations of <functional>, and for `minimum` and `maximum`.
template <class T, class Op>
[[nodiscard]] detail::reduction<T, Op> reduce_into(T& target, Op op) {
  return corbel::reduce_into(target, std::move(op), detail::identity_of<T, Op>());
}

// Each task of the loop calls `make()` once, and the body gets a reference to the result, which need not be movable.
// If that has a `flush()`, it is called after the task's last chunk.
template <class Make>
[[nodiscard]] detail::task_state<Make> per_task(Make make) {
  return {std::move(make)};
}

}  // namespace v1
}  // namespace corbel
