// How the items of a launch or a loop are handed to a kernel on a GPU.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <corbel/detail/kernel_items.hpp>
#include <corbel/detail/kernel_walk.hpp>
#include <corbel/detail/team_reduction.hpp>
#include <corbel/gpu_array.hpp>
#include <tuple>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class Value>
struct gpu_argument : value_argument<Value, CORBEL_KERNEL_VALUE> {
  static_assert(!std::is_pointer_v<Value> && !std::is_same_v<Value, long double>,
                "corbel: a GPU cannot follow a pointer, and has no long double. Give a loop an array, as in(a), "
                "rows(in(a)) or whole(a); give a launch a gpu_array or a gpu_memory.");
  explicit gpu_argument(const Value& given) noexcept : value_argument<Value, CORBEL_KERNEL_VALUE>(given) {}
};

template <class T>
struct gpu_argument<constant_value<T>> : value_argument<T, CORBEL_KERNEL_CONSTANT> {
  explicit gpu_argument(const constant_value<T>& given) noexcept
      : value_argument<T, CORBEL_KERNEL_CONSTANT>(given.value) {}
};

template <class T>
struct gpu_argument<constant_array<T>> : array_argument<T> {
  explicit gpu_argument(const constant_array<T>& given) noexcept : array_argument<T>(given) {}
};

template <class Range>
struct gpu_argument<kept_constants<Range>> : gpu_argument<typename kept_constants<Range>::array> {
  using gpu_argument<typename kept_constants<Range>::array>::gpu_argument;
};

template <class T, class Op>
struct gpu_argument<reduction<T, Op>> {
  static constexpr corbel_op op = built_in_op<T, Op>();
  static_assert((op == CORBEL_ADD || op == CORBEL_MIN || op == CORBEL_MAX) && (sizeof(T) == 4 || sizeof(T) == 8),
                "corbel: a GPU reduces integers and floats of 32 or 64 bits, by std::plus, corbel::minimum or "
                "corbel::maximum.");
  static constexpr corbel_kernel_item description = item_of<T>(CORBEL_KERNEL_ACCUMULATOR, 1);

  explicit gpu_argument(const reduction<T, Op>& given) noexcept : asked(given) {}
  void* address() noexcept {
    to_c.result = &result;
    return &to_c;
  }
  void conclude() { asked.fold(*asked.target, std::move(result)); }

  reduction<T, Op> asked;
  T result = identity_of<T, Op>();
  corbel_gpu_reduction to_c{atomic_type_of<T>(), op, nullptr};
};

template <class T, std::size_t R>
struct gpu_argument<gpu_array<T, R>> {
  static constexpr corbel_kernel_item description = item_of<T>(CORBEL_KERNEL_VIEW, R);

  explicit gpu_argument(const gpu_array<T, R>& given) noexcept : to_c(given.handle()) {}
  void* address() noexcept { return &to_c; }

  corbel_gpu_view to_c;
};

template <class T>
struct gpu_argument<gpu_memory<T>> {
  static constexpr corbel_kernel_item description = item_of<T>(CORBEL_KERNEL_VIEW, 1);

  explicit gpu_argument(const gpu_memory<T>& given) noexcept
      : to_c{given.handle(), {nullptr, {sizeof(T)}, {{0, static_cast<index_t>(given.size())}}, {}, 0}} {}
  void* address() noexcept { return &to_c; }

  corbel_gpu_view to_c;
};

template <class View>
struct gpu_argument<view_slot<View>> {
  static constexpr corbel_kernel_item description = view_argument<View>::description;

  explicit gpu_argument(const view_slot<View>& /*given*/) noexcept {}
  void* address() noexcept { return nullptr; }
};

template <class T, std::size_t R, bool Strided>
struct gpu_argument<local_view<T, R, Strided>> {
  static_assert(R == 0, "corbel: a view is of the host's memory. Give a GPU the array, as rows(in(a)) or whole(a).");
};

template <class Ref, int Intent>
struct gpu_argument<array_use<Ref, Intent>> {
  static_assert(Intent == 0, "corbel: a launch copies nothing. Give it a gpu_array, or use forall with a cpu_share.");
};

template <class Make>
struct gpu_argument<task_state<Make>> : argument_for<task_state<Make>, true> {};

// A kernel with the arguments of one launch or loop. It must not move once `addresses` has been called.
template <class Kernel, std::size_t R, class... Items>
class gpu_call {
 public:
  explicit gpu_call(const Items&... items) : arguments_(gpu_argument<Items>(items)...) {}

  static corbel_kernel kernel() {
    // NOLINTNEXTLINE(misc-misplaced-const): the handle is what is constant
    static const corbel_kernel handle = detail::create_kernel<Kernel, R, gpu_argument<Items>...>();
    return handle;
  }

  [[nodiscard]] std::array<void*, sizeof...(Items) + 1> addresses() noexcept {
    return std::apply([](auto&... each) { return std::array<void*, sizeof...(Items) + 1>{each.address()...}; },
                      arguments_);
  }

  // Folds the GPU's results into their targets.
  void conclude() {
    [[maybe_unused]] const auto fold = [](auto& each) {
      if constexpr (requires { each.conclude(); }) each.conclude();
    };
    std::apply([&](auto&... each) { (fold(each), ...); }, arguments_);
  }

 private:
  std::tuple<gpu_argument<Items>...> arguments_;
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
