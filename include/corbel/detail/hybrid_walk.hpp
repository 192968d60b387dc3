// One locale's share of a loop that the workers and the GPUs split between them.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <corbel/collective_loop.hpp>
#include <corbel/detail/gpu_items.hpp>
#include <optional>
#include <tuple>
#include <vector>

namespace corbel {
inline namespace v1 {
namespace detail {

// What `rows` and `whole` make. It is a plain value, so it travels as one.
template <class Ref, int Intent, int Extent>
struct operand_use {
  Ref items;
  int flags;
};

template <class Ref, int Intent, int Extent>
class loop_item<operand_use<Ref, Intent, Extent>> {
  static_assert(Intent == 0,
                "corbel: rows and whole belong to a forall with a cpu_share and a kernel. To run that on the workers "
                "alone, pass cpu_share(100).");
};

// The same on an owner. It refers to the use.
template <class View>
struct operand {
  corbel_gpu_operand to_c;
  View view;
};

template <class View>
struct gpu_argument<operand<View>> {
  static constexpr corbel_kernel_item description = view_argument<View>::description;

  explicit gpu_argument(const operand<View>& given) noexcept : to_c(given.to_c) {}
  void* address() noexcept { return &to_c; }

  corbel_gpu_operand to_c;
};

// Each of these three leaves any other item as it is.
// NOLINTBEGIN(bugprone-return-const-ref-from-parameter): the result lasts for one call
template <class Item>
const Item& by_gpu_name(const Item& item) noexcept {
  return item;
}
template <class Item>
const Item& on_owner(const Item& item, site /*where*/) noexcept {
  return item;
}
template <class Item>
const Item& for_workers(const Item& item) noexcept {
  return item;
}
// NOLINTEND(bugprone-return-const-ref-from-parameter)

template <class Use>
  requires requires(Use use) { use.items.selection(), use.flags; }
Use by_gpu_name(const Use& use) noexcept {
  using ref = decltype(use.items);
  const corbel_array name = corbel_gpu_operand_array(use.items.handle());
  if constexpr (std::is_constructible_v<ref, corbel_array, corbel_selection>) {
    return {ref(name, *use.items.selection()), use.flags};
  } else {
    return {ref(name), use.flags};
  }
}

template <class Ref, int Intent, int Extent>
operand<typename Ref::template view<Intent>> on_owner(const operand_use<Ref, Intent, Extent>& use, site where) {
  corbel_gpu_operand found{{use.items.handle(), Intent | CORBEL_NO_HALO, use.items.selection()}, Extent, {}};
  check(corbel_array_view(found.use.array, found.use.selection, found.use.intent, &found.view, where.handle()));
  return {found, {found.view, found.use.array, where.handle()}};
}

template <class View>
const View& for_workers(const operand<View>& item) noexcept {
  return item.view;
}

// The type by which `by_kernel` knows an item that the workers are given.
template <class Item>
struct kernel_item : std::type_identity<Item> {};
template <class View>
struct kernel_item<view_slot<View>> : std::type_identity<View> {};
template <class View>
struct kernel_item<operand<View>> : std::type_identity<View> {};

template <class Action>
corbel_status call_with_part(void* action, const corbel_share* part) noexcept {
  return invoke_body([&] { (*static_cast<const Action*>(action))(part); });
}

// The body of such a loop is its CPU share.
template <std::size_t R, class Kernel>
struct by_hybrid_kernel {
  static constexpr bool splits = true;

  template <class... Items>
  static void split(const corbel_share* share, double cpu_share, site where, const Items&... items) {
    run(share, cpu_share, where, detail::on_owner(items, where)...);
  }

 private:
  template <class... Items>
  static void run(const corbel_share* share, double cpu_share, site where, const Items&... items) {
    gpu_call<Kernel, R, Items...> call(items...);
    auto on_workers = [&](const corbel_share* part) {
      using walk = by_kernel<R, typename kernel_item<Items>::type...>;
      detail::run_share<walk>(part, schedule(), Kernel(), where, detail::for_workers(items)...);
    };
    const auto addresses = call.addresses();
    const corbel_hybrid_loop loop{sizeof loop, share,       cpu_share,     call_with_part<decltype(on_workers)>,
                                  nullptr,     &on_workers, call.kernel(), addresses.data()};
    check(corbel_forall_hybrid(&loop, where.handle()));
    call.conclude();
  }
};

// As `run_share`, but on the calling thread: the workers may all be in chunks.
template <std::size_t R, class Body, class... Items>
void run_boxes_here(const corbel_share* part, const Body& body, const Items&... items) {
  using walker = share_walker<by_boxes<R>, Body, Items...>;
  typename walker::view_list room;
  const index_t size = corbel_share_size(part);
  const walker walk(part, size, body, room);
  std::tuple<loop_item<Items>...> kept{loop_item<Items>(items, 1)...};
  detail::with_states<0>(kept, 0, [&](auto&... states) { walk(0, size, states...); });
  std::apply([](auto&... each) { (each.conclude(), ...); }, kept);
}

template <class OnCpu, class OnGpu>
struct hybrid_bodies {
  double cpu_share;
  OnCpu on_cpu;
  OnGpu on_gpu;
};

template <std::size_t R>
struct by_hybrid_bodies {
  static constexpr bool splits = true;

  template <class Bodies, class... Items>
  static void split(const corbel_share* share, const Bodies& bodies, site where, const Items&... items) {
    detail::require_accumulators_by_reference<decltype(bodies.on_gpu), std::tuple<gpu, dense<R>>, Items...>();
    int count = 0;
    check(corbel_gpu_count(&count));
    // The workers' results go straight to their targets. Each GPU's are kept apart, and follow in order.
    std::vector<std::optional<std::tuple<at_hand<Items>...>>> of_gpus(static_cast<std::size_t>(count));
    const auto on_workers = [&](const corbel_share* part) {
      detail::run_share<by_points<R>>(part, schedule(), bodies.on_cpu, where, items...);
    };
    const auto on_gpu = [&](const corbel_share* part, int number) {
      const auto body = [&](const dense<R>& indices, auto&... given) { bodies.on_gpu(gpu(number), indices, given...); };
      std::apply([&](auto&... each) { detail::run_boxes_here<R>(part, body, each.item()...); },
                 of_gpus[static_cast<std::size_t>(number)].emplace(at_hand<Items>(items, where)...));
    };
    std::pair both{on_workers, on_gpu};
    const corbel_hybrid_loop loop{
        sizeof loop,
        share,
        bodies.cpu_share,
        [](void* context, const corbel_share* part) {
          return invoke_body([&] { static_cast<decltype(both)*>(context)->first(part); });
        },
        [](void* context, const corbel_share* part, int number) {
          return invoke_body([&] { static_cast<decltype(both)*>(context)->second(part, number); });
        },
        &both,
        nullptr,
        nullptr};
    check(corbel_forall_hybrid(&loop, where.handle()));
    for (auto& own : of_gpus) {
      if (own) std::apply([](auto&... each) { (each.conclude(), ...); }, *own);
    }
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
