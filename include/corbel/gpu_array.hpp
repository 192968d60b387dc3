// Mirrors of arrays on a GPU, which the program keeps up to date itself.
#pragma once

#include <corbel/abi/gpu_loop.h>
#include <corbel/abi/statement.h>

#include <algorithm>
#include <corbel/array_ref.hpp>
#include <corbel/gpu.hpp>
#include <initializer_list>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

// A gpu_array, without its type.
class mirror {
 public:
  template <class Ref>
  mirror(const Ref& of, const gpu_stream& on, site where)
      : array_(of.handle()),
        selection_(of.selection() != nullptr ? *of.selection() : corbel_selection{}),
        rank_(Ref::rank),
        element_bytes_(sizeof(typename Ref::value_type)),
        variable_(corbel_array_variable(of.handle())),
        stream_(on) {
    std::ranges::copy(of.domain(where).steps(), steps_.begin());
    layout_ = host_view(CORBEL_IN, where);
    std::size_t bytes = element_bytes_;
    std::size_t origin = 0;
    for (std::size_t d = rank_; d-- > 0;) {
      const auto [first, last] = layout_.indices[d];
      layout_.strides[d] = static_cast<std::int64_t>(bytes);
      origin -= static_cast<std::size_t>(first - layout_.halo[d]) * bytes;
      bytes *= static_cast<std::size_t>(last - first + 2 * layout_.halo[d]);
    }
    layout_.base = reinterpret_cast<void*>(origin);
    memory_ = gpu_memory<std::byte>(on.device(), bytes, variable_ != nullptr ? site(variable_) : where);
  }

  [[nodiscard]] corbel_gpu_view handle() const noexcept { return {memory_.handle(), layout_}; }
  [[nodiscard]] const gpu_memory<std::byte>& memory() const noexcept { return memory_; }
  [[nodiscard]] corbel_gpu_stream stream() const noexcept { return stream_.handle(); }

  // `call` is corbel_gpu_copy or corbel_gpu_start_copy. A halo only goes to the GPU, and what lies between the elements
  // of a strided slice does not come back.
  template <class Call>
  void copy(Call call, bool is_upload, site where) const {
    if (memory_.handle() == nullptr) throw_error(CORBEL_BAD_ARGUMENT, "a gpu_array was used after it was moved from");
    const corbel_view host = host_view(is_upload ? CORBEL_IN : CORBEL_OUT, where);
    auto on_host = reinterpret_cast<std::uintptr_t>(host.base);
    auto on_gpu = reinterpret_cast<std::uintptr_t>(layout_.base);
    std::array<corbel_dimension, CORBEL_MAX_RANK> dimensions{};
    for (std::size_t d = 0; d < rank_; ++d) {
      const index_t step = is_upload ? 1 : steps_[d];
      const index_t first = host.indices[d].first - host.halo[d];
      const index_t count = (host.indices[d].last + host.halo[d] - first + step - 1) / step;
      on_host += static_cast<std::uintptr_t>(first) * static_cast<std::uintptr_t>(host.strides[d]);
      on_gpu += static_cast<std::uintptr_t>(first) * static_cast<std::uintptr_t>(layout_.strides[d]);
      dimensions[d] = {static_cast<std::size_t>(count), layout_.strides[d] * step, host.strides[d] * step};
      if (!is_upload) std::swap(dimensions[d].target_stride, dimensions[d].source_stride);
    }
    corbel_gpu_copy_layout what{sizeof what,
                                {memory_.handle(), nullptr, on_gpu},
                                {nullptr, reinterpret_cast<void*>(on_host), 0},
                                element_bytes_,
                                static_cast<int>(rank_),
                                dimensions.data(),
                                variable_};
    if (!is_upload) std::swap(what.target, what.source);
    check(call(stream(), &what, where.handle()));
  }

 private:
  [[nodiscard]] corbel_view host_view(int intent, site where) const {
    corbel_view found{};
    check(corbel_array_view(array_, &selection_, intent, &found, where.handle()));
    return found;
  }

  corbel_array array_;
  corbel_selection selection_;
  std::size_t rank_;
  std::size_t element_bytes_;
  point<CORBEL_MAX_RANK> steps_{};
  corbel_site variable_;
  gpu_stream stream_;
  corbel_view layout_{};  // on the GPU
  gpu_memory<std::byte> memory_;
};

template <bool IsWritten>
struct listed_mirror;

}  // namespace detail

// Room on a GPU for this locale's elements of an array or a slice, with their halo, in row-major order. They must be in
// one tile. Nothing is copied until `to_device`. It is moved, never copied.
template <class T, std::size_t R = 1>
class gpu_array {
  static_assert(std::is_trivially_copyable_v<T>, "corbel: a gpu_array holds numbers or plain structs.");

 public:
  // Its copies go through that stream, or the GPU's main one.
  template <detail::array_or_ref Array>
  gpu_array(Array&& items, const gpu_stream& on, site where = std::source_location::current())
      : mirror_(detail::borrow(items), on, where) {
    using given = std::remove_cvref_t<decltype(detail::borrow(items))>;
    static_assert(given::rank == R && (std::is_same_v<T, typename given::element_type> ||
                                       std::is_same_v<T, const typename given::element_type>),
                  "corbel: a gpu_array has the element and the rank of its array, and is const if that is.");
  }
  template <detail::array_or_ref Array>
  explicit gpu_array(Array&& items, gpu on = gpu(), site where = std::source_location::current())
      : gpu_array(items, on.stream(), where) {}

  // As on a local_view. The GPU's memory starts with the element at `indices()` less `halo()`.
  [[nodiscard]] detail::dense<R> indices() const noexcept { return detail::dense_from<R>(handle().view.indices); }
  [[nodiscard]] point<R> halo() const noexcept { return detail::point_from<R>(handle().view.halo); }
  [[nodiscard]] point<R> strides() const noexcept {
    point<R> apart = detail::point_from<R>(handle().view.strides);
    for (index_t& each : apart) each /= index_t{sizeof(T)};
    return apart;
  }

  // As on a gpu_memory.
  template <class Native>
  [[nodiscard]] Native native() const noexcept {
    return mirror_.memory().template native<Native>();
  }
  [[nodiscard]] corbel_gpu_view handle() const noexcept { return mirror_.handle(); }

 private:
  template <bool>
  friend struct detail::listed_mirror;

  detail::mirror mirror_;
};

template <detail::array_or_ref Array, class... Rest,
          class Ref = std::remove_cvref_t<decltype(detail::borrow(std::declval<Array&>()))>>
gpu_array(Array&&, Rest&&...) -> gpu_array<typename Ref::element_type, Ref::rank>;

namespace detail {

template <bool IsWritten>
struct listed_mirror {
  template <class T, std::size_t R>
  listed_mirror(const gpu_array<T, R>& listed) noexcept : of(&listed.mirror_) {
    static_assert(!IsWritten || !std::is_const_v<T>, "corbel: from_device cannot write to a const array.");
  }

  const mirror* of;
};

template <bool IsWritten>
void copy_mirrors(std::initializer_list<listed_mirror<IsWritten>> all, site where) {
  for (const auto& each : all) each.of->copy(corbel_gpu_copy, !IsWritten, where);
}

template <bool IsWritten>
future<void> start_copying_mirrors(std::initializer_list<listed_mirror<IsWritten>> all, site where) {
  const auto each_stream = [&](const auto& wait) {
    for (const auto& each : all) {
      const auto shares_it = [&](const auto& other) { return other.of->stream() == each.of->stream(); };
      if (std::ranges::find_if(all, shares_it) == &each) wait(each.of->stream());
    }
  };
  try {
    for (const auto& each : all) each.of->copy(corbel_gpu_start_copy, !IsWritten, where);
  } catch (...) {
    each_stream([&](corbel_gpu_stream stream) { corbel_gpu_synchronize(stream, where.handle()); });
    throw;
  }
  return detail::future_of_streams(where, each_stream);
}

}  // namespace detail

// Copies the elements of `{a, b, ...}`, each with a fresh halo, to their GPUs.
inline void to_device(std::initializer_list<detail::listed_mirror<false>> all,
                      site where = std::source_location::current()) {
  detail::copy_mirrors(all, where);
}
// Copies them back, without their halos.
inline void from_device(std::initializer_list<detail::listed_mirror<true>> all,
                        site where = std::source_location::current()) {
  detail::copy_mirrors(all, where);
}

// Leave the arrays alone, and keep them alive, until the future is ready.
[[nodiscard]] inline future<void> to_device_async(std::initializer_list<detail::listed_mirror<false>> all,
                                                  site where = std::source_location::current()) {
  return detail::start_copying_mirrors(all, where);
}
[[nodiscard]] inline future<void> from_device_async(std::initializer_list<detail::listed_mirror<true>> all,
                                                    site where = std::source_location::current()) {
  return detail::start_copying_mirrors(all, where);
}

// The same four, for one.
template <class T, std::size_t R>
void to_device(const gpu_array<T, R>& only, site where = std::source_location::current()) {
  detail::copy_mirrors<false>({only}, where);
}
template <class T, std::size_t R>
void from_device(const gpu_array<T, R>& only, site where = std::source_location::current()) {
  detail::copy_mirrors<true>({only}, where);
}
template <class T, std::size_t R>
[[nodiscard]] future<void> to_device_async(const gpu_array<T, R>& only, site where = std::source_location::current()) {
  return detail::start_copying_mirrors<false>({only}, where);
}
template <class T, std::size_t R>
[[nodiscard]] future<void> from_device_async(const gpu_array<T, R>& only,
                                             site where = std::source_location::current()) {
  return detail::start_copying_mirrors<true>({only}, where);
}

}  // namespace v1
}  // namespace corbel
