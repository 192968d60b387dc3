// Running a kernel on one GPU, over memory that is already there.
#pragma once

#include <corbel/detail/gpu_items.hpp>
#include <corbel/gpu_array.hpp>
#include <corbel/kernel.hpp>
#include <memory>
#include <tuple>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class Indices>
concept dense_indices = std::is_same_v<Indices, dense<rank_of_set<Indices>>> || std::is_same_v<Indices, box<1>>;

template <class Kernel, class Indices, class... Items>
using launch_of = gpu_call<Kernel, rank_of_set<Indices>, std::remove_cvref_t<Items>...>;

template <class Kernel, std::size_t R, class... Items, class Indices>
void start_launch(gpu_call<Kernel, R, Items...>& call, const gpu_stream& on, const Indices& indices, site where) {
  detail::require_accumulators_by_reference<Kernel, index_arguments<R>, Items...>();
  corbel_chunk chunk{{}, 1, 0};
  std::ranges::copy(detail::to_c(box<R>(indices)), chunk.indices);
  check(corbel_gpu_start_kernel(on.handle(), gpu_call<Kernel, R, Items...>::kernel(), &chunk, call.addresses().data(),
                                where.handle()));
}

}  // namespace detail

// Runs the kernel for each index of a range or a box, after the stream's earlier work, and waits for it. `with` lists a
// gpu_array or a gpu_memory where a loop has an intent, and values, constants and reductions as ever.
template <detail::dense_indices Indices, class... Items, class Body, class Text>
void launch(const gpu_stream& on, const Indices& indices, const detail::arguments<Items...>& given,
            detail::kernel<Body, Text> /*body*/, site where = std::source_location::current()) {
  auto call = std::make_from_tuple<detail::launch_of<detail::kernel<Body, Text>, Indices, Items...>>(given.items);
  detail::start_launch(call, on, indices, where);
  on.synchronize(where);
  call.conclude();
}

// The target of a reduction must be left alone until the future is ready. The first launch still waits for its compile.
template <detail::dense_indices Indices, class... Items, class Body, class Text>
[[nodiscard]] future<void> launch_async(const gpu_stream& on, const Indices& indices,
                                        const detail::arguments<Items...>& given, detail::kernel<Body, Text> /*body*/,
                                        site where = std::source_location::current()) {
  using call_type = detail::launch_of<detail::kernel<Body, Text>, Indices, Items...>;
  if constexpr ((detail::is_reduction<std::remove_cvref_t<Items>> || ...)) {
    // The future goes first, and so waits, if there is no memory for the task.
    struct under_way {
      call_type call;
      future<void> ended;
    };
    auto own = std::make_unique<under_way>(under_way{std::make_from_tuple<call_type>(given.items), {}});
    detail::start_launch(own->call, on, indices, where);
    own->ended = on.synchronize_async(where);
    return corbel::async(
        [started = std::move(own), where] {
          started->ended.get(where);
          started->call.conclude();
        },
        where);
  } else {
    auto call = std::make_from_tuple<call_type>(given.items);
    detail::start_launch(call, on, indices, where);
    return on.synchronize_async(where);
  }
}

}  // namespace v1
}  // namespace corbel
