// This locale's GPUs, and their streams. A call that waits frees its worker. None of these travels to another locale.
#pragma once

#include <corbel/abi/gpu.h>

#include <corbel/error.hpp>
#include <corbel/future.hpp>
#include <corbel/site.hpp>
#include <corbel/strides.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace corbel {
inline namespace v1 {

class gpu_stream;

enum class gpu_backend : std::uint8_t { cuda = CORBEL_CUDA, opencl = CORBEL_OPENCL };

// One of this locale's, by its number. Each use throws if there is no such GPU.
class gpu {
 public:
  constexpr explicit gpu(int number = 0) noexcept : number_(number) {}

  [[nodiscard]] constexpr int number() const noexcept { return number_; }
  [[nodiscard]] std::string_view name() const { return describe().name; }
  [[nodiscard]] std::uint64_t memory() const { return describe().memory; }
  [[nodiscard]] gpu_backend backend() const { return static_cast<gpu_backend>(describe().backend); }

  // For the program's own kernels: what cudaSetDevice takes; a CUcontext or a cl_context; a cl_device_id.
  [[nodiscard]] int ordinal() const { return describe().ordinal; }
  template <class Context>
  [[nodiscard]] Context native_context() const {
    return static_cast<Context>(describe().native_context);
  }
  template <class Device>
  [[nodiscard]] Device native_device() const {
    return static_cast<Device>(describe().native_device);
  }

  // Its main stream, which loops use too.
  [[nodiscard]] gpu_stream stream() const;

  friend constexpr bool operator==(gpu, gpu) = default;

 private:
  [[nodiscard]] corbel_gpu_info describe() const {
    corbel_gpu_info found;
    found.size = sizeof found;
    detail::check(corbel_gpu_describe(number_, &found));
    return found;
  }

  int number_;
};

// There may be none. The first call loads the drivers.
[[nodiscard]] inline std::vector<gpu> gpus() {
  int count = 0;
  detail::check(corbel_gpu_count(&count));
  std::vector<gpu> all;
  all.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number) all.emplace_back(number);
  return all;
}

// An element of a GPU's memory: `memory + offset`.
template <class T>
struct gpu_ptr {
  corbel_gpu_block block;
  std::size_t offset;  // in elements

  [[nodiscard]] constexpr gpu_ptr operator+(std::integral auto elements) const noexcept {
    return {block, offset + static_cast<std::size_t>(elements)};
  }
};

// A block of a GPU's memory, whose elements start with no value. It is moved, never copied, and freed when its scope
// ends. Without room it throws a std::bad_alloc.
template <class T>
class gpu_memory {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "corbel: a GPU's memory holds numbers and plain structs, which are not const.");

 public:
  constexpr gpu_memory() noexcept = default;
  gpu_memory(gpu on, std::integral auto count, site where = std::source_location::current())
      : size_(static_cast<std::size_t>(count)) {
    std::size_t bytes = 0;
    if (__builtin_mul_overflow(count, sizeof(T), &bytes)) bytes = SIZE_MAX;
    detail::check(corbel_gpu_allocate(&block_, on.number(), bytes, where.handle()));
  }

  gpu_memory(gpu_memory&& other) noexcept
      : block_(std::exchange(other.block_, {})), size_(std::exchange(other.size_, 0)) {}
  gpu_memory& operator=(gpu_memory&& other) noexcept {
    gpu_memory replaced(std::move(other));
    std::swap(block_, replaced.block_);
    std::swap(size_, replaced.size_);
    return *this;
  }
  ~gpu_memory() { corbel_gpu_deallocate(block_); }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] gpu_ptr<T> operator+(std::integral auto elements) const noexcept {
    return gpu_ptr<T>{block_, 0} + elements;
  }

  // With CUDA a pointer on the device, such as T*. With OpenCL a cl_mem.
  template <class Native>
  [[nodiscard]] Native native() const noexcept {
    return static_cast<Native>(corbel_gpu_block_native(block_));
  }
  [[nodiscard]] corbel_gpu_block handle() const noexcept { return block_; }

 private:
  corbel_gpu_block block_ = nullptr;
  std::size_t size_ = 0;
};

namespace detail {

// One end of a copy.
template <class T>
struct copy_end {
  using element = T;
  corbel_gpu_place place;
};

template <class T>
copy_end<T> end_of(T* host) noexcept {
  return {{nullptr, host, 0}};
}
template <class T>
copy_end<T> end_of(gpu_ptr<T> at) noexcept {
  std::size_t bytes = 0;
  return {{at.block, nullptr, __builtin_mul_overflow(at.offset, sizeof(T), &bytes) ? SIZE_MAX : bytes}};
}
template <class T>
copy_end<T> end_of(const gpu_memory<T>& whole) noexcept {
  return detail::end_of(whole + 0);
}

// The future of all that has been started on some streams. `each(wait)` calls `wait(stream)` for them.
template <class Each>
future<void> future_of_streams(site where, const Each& each) {
  try {
    return future_maker::make<void>(where, [&](future_state<void>& state) {
      each([&](corbel_gpu_stream stream) { check(corbel_gpu_begin_wait(&state.task, stream, where.handle())); });
    });
  } catch (...) {
    // The caller's memory may go next, and that work uses it.
    each([&](corbel_gpu_stream stream) { corbel_gpu_synchronize(stream, where.handle()); });
    throw;
  }
}

}  // namespace detail

// Carries out copies and kernels in the order in which they were started. Copies of it are the same stream. The last
// one's destructor waits for that work, unless it is a GPU's main stream.
class gpu_stream {
 public:
  // A new one.
  explicit gpu_stream(gpu on) : gpu_(on) {
    corbel_gpu_stream made = nullptr;
    detail::check(corbel_gpu_stream_create(&made, on.number()));
    shared_.reset(made, corbel_gpu_stream_destroy);
  }

  // Each end is a pointer on the host, a gpu_memory, or that plus an offset. At least one is on this stream's GPU. With
  // `strides` it is a pitched copy: `{{rows, to_pitch, from_pitch}, {columns, 1, 1}}`.
  template <class To, class From>
  void copy(To&& to, From&& from, std::integral auto count, site where = std::source_location::current()) const {
    copy(to, from, {{static_cast<std::size_t>(count), 1, 1}}, where);
  }
  template <class To, class From>
  void copy(To&& to, From&& from, strides shape, site where = std::source_location::current()) const {
    transfer(corbel_gpu_copy, detail::end_of(to), detail::end_of(from), shape, where);
  }

  // Leave the host's memory alone until the future is ready.
  template <class To, class From>
  [[nodiscard]] future<void> copy_async(To&& to, From&& from, std::integral auto count,
                                        site where = std::source_location::current()) const {
    return copy_async(to, from, {{static_cast<std::size_t>(count), 1, 1}}, where);
  }
  template <class To, class From>
  [[nodiscard]] future<void> copy_async(To&& to, From&& from, strides shape,
                                        site where = std::source_location::current()) const {
    transfer(corbel_gpu_start_copy, detail::end_of(to), detail::end_of(from), shape, where);
    return synchronize_async(where);
  }

  // Waits for all that has been started by now, the program's own kernels too.
  void synchronize(site where = std::source_location::current()) const {
    detail::check(corbel_gpu_synchronize(handle(), where.handle()));
  }
  [[nodiscard]] future<void> synchronize_async(site where = std::source_location::current()) const {
    return detail::future_of_streams(where, [&](const auto& wait) { wait(handle()); });
  }

  [[nodiscard]] gpu device() const noexcept { return gpu_; }
  // A cudaStream_t, a CUstream or a cl_command_queue.
  template <class Native>
  [[nodiscard]] Native native() const noexcept {
    return static_cast<Native>(corbel_gpu_stream_native(handle()));
  }
  [[nodiscard]] corbel_gpu_stream handle() const noexcept { return shared_.get(); }

 private:
  friend gpu;
  gpu_stream(corbel_gpu_stream main, gpu of) noexcept : shared_(std::shared_ptr<void>(), main), gpu_(of) {}

  template <class Call, class T, class U>
  void transfer(Call call, detail::copy_end<T> to, detail::copy_end<U> from, strides shape, site where) const {
    static_assert(!std::is_const_v<T> && std::is_same_v<T, std::remove_const_t<U>>,
                  "corbel: a copy needs one type of element at both ends, and a target that is not const.");
    const detail::strides_in_bytes scaled(shape, sizeof(T));
    const corbel_gpu_copy_layout what{
        sizeof what, to.place, from.place, sizeof(T), scaled.rank, scaled.dimensions.data(), nullptr};
    detail::check(call(handle(), &what, where.handle()));
  }

  std::shared_ptr<corbel_gpu_stream_s> shared_;
  gpu gpu_;
};

inline gpu_stream gpu::stream() const {
  corbel_gpu_stream main = nullptr;
  detail::check(corbel_gpu_main_stream(&main, number_));
  return {main, *this};
}

}  // namespace v1
}  // namespace corbel
