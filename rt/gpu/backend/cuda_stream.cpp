// A copy with pageable memory blocks the thread that asks for it, perhaps until all earlier work has ended. So one that
// is awaited is made on a spare thread. Any other goes through pinned memory, which callbacks fill or empty in the
// stream's order.
#include "rt/gpu/backend/cuda_stream.hpp"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "rt/base/log.hpp"
#include "rt/gpu/backend/pieces.hpp"
#include "rt/gpu/backend/spare_thread.hpp"

namespace corbel::rt::gpu {
namespace {

constexpr std::size_t staging_bytes = std::size_t{16} << 20U;

cuda::address address_of(const pitched_copy::end& end) noexcept {
  return reinterpret_cast<cuda::address>(end.block != nullptr ? end.block : end.host) + end.offset;
}

cuda::copy_3d::end box_end(const pitched_copy::end& end) noexcept {
  cuda::copy_3d::end made{};
  if (end.block != nullptr) {
    made.type = cuda::memory_type::device;
    made.on_device = address_of(end);
  } else {
    made.type = cuda::memory_type::host;
    made.host = end.host + end.offset;
  }
  made.pitch = end.row_pitch;
  made.height = end.slice_pitch / end.row_pitch;
  return made;
}

// The driver knows nothing of memory that the program has not pinned.
bool is_pageable(const pitched_copy::end& end) noexcept {
  cuda::memory_type type{};
  return end.block == nullptr &&
         cu.PointerGetAttribute(&type, cuda::pointer_attribute::memory_type, address_of(end)) != cuda::result::success;
}

class cuda_stream final : public driver_stream {
 public:
  cuda_stream(cuda::context context, std::size_t most_pitch) : context_(context), most_pitch_(most_pitch) {
    const current_context inside(context_);
    check_cuda(cu.StreamCreate(&stream_, 0), "cuStreamCreate");
  }
  cuda_stream(const cuda_stream&) = delete;
  cuda_stream& operator=(const cuda_stream&) = delete;

  ~cuda_stream() override {
    try {
      // Freeing pinned memory may wait for the whole device.
      run_aside([this] {
        const current_context inside(context_);
        cu.StreamDestroy(stream_);
        if (staging_ != nullptr) cu.MemFreeHost(staging_);
      });
    } catch (const std::exception& problem) {
      log_debug(problem.what());
    }
  }

  [[nodiscard]] void* native() const noexcept override { return stream_; }

  void start_copy(const pitched_copy& what, bool is_awaited) override {
    {
      const current_context inside(context_);
      if (!is_pageable(what.target) && !is_pageable(what.source)) return enqueue(what);
    }
    if (!is_awaited) return stage(what);
    run_aside([&] {
      const current_context inside(context_);
      enqueue(what);
    });
  }

  void start(compiled_function& function, const grid& shape, std::span<const launch_argument> arguments) override {
    const auto groups = [&](std::size_t d) { return static_cast<unsigned>(shape.groups[d]); };
    const auto threads = [&](std::size_t d) { return static_cast<unsigned>(shape.group_size[d]); };
    const std::lock_guard hold(mutex_);
    parameters_.clear();
    for (const launch_argument& each : arguments) parameters_.push_back(const_cast<void*>(each.data));
    const current_context inside(context_);
    check_cuda(cu.LaunchKernel(static_cast<cuda_function&>(function).entry, groups(0), groups(1), groups(2), threads(0),
                               threads(1), threads(2), 0, stream_, parameters_.data(), nullptr),
               "cuLaunchKernel");
  }

  std::unique_ptr<driver_notice> notify(listener done, void* context) override {
    const current_context inside(context_);
    add_callback([done, context](cuda::result result) {
      done(context, result == cuda::result::success ? nullptr : cuda_error_text(result));
    });
    return nullptr;
  }

 private:
  // Unlike cuLaunchHostFunc, this is called after a failure too. `action` must not call the driver.
  template <class Action>
  void add_callback(const Action& action) {
    auto owned = std::make_unique<Action>(action);
    const auto run = [](cuda::stream, cuda::result result, void* data) noexcept {
      (*std::unique_ptr<Action>(static_cast<Action*>(data)))(result);
    };
    check_cuda(cu.StreamAddCallback(stream_, run, owned.get(), 0), "cuStreamAddCallback");
    static_cast<void>(owned.release());  // NOLINT(bugprone-unused-return-value): the callback has it.
  }

  void enqueue(const pitched_copy& what) {
    if (what.rows == 1 && what.slices == 1) return check_cuda(copy_run(what), "copy");
    const pitched_copy::end to = with_valid_pitches(what, what.target);
    const pitched_copy::end from = with_valid_pitches(what, what.source);
    if (std::max(to.row_pitch, from.row_pitch) <= most_pitch_) {
      const cuda::copy_3d box{box_end(from), box_end(to), what.row_bytes, what.rows, what.slices};
      // The driver may also refuse pitches that it has not chosen itself.
      const cuda::result result = cu.Memcpy3DAsync(&box, stream_);
      if (result != cuda::result::invalid_value) return check_cuda(result, "pitched copy");
    }
    for_each_piece(what, what.row_bytes, [this](const pitched_copy& row) { enqueue(row); });
  }

  [[nodiscard]] cuda::result copy_run(const pitched_copy& what) const noexcept {
    const pitched_copy::end& to = what.target;
    const pitched_copy::end& from = what.source;
    if (from.block == nullptr)
      return cu.MemcpyHtoDAsync(address_of(to), from.host + from.offset, what.row_bytes, stream_);
    if (to.block == nullptr) return cu.MemcpyDtoHAsync(to.host + to.offset, address_of(from), what.row_bytes, stream_);
    return cu.MemcpyDtoDAsync(address_of(to), address_of(from), what.row_bytes, stream_);
  }

  void stage(const pitched_copy& what) {
    std::unique_lock hold(mutex_);
    if (staging_ == nullptr) {
      hold.unlock();
      run_aside([this] { make_staging(); });
      hold.lock();
    }
    const current_context inside(context_);
    const bool is_upload = what.source.block == nullptr;
    for_each_piece(what, staging_bytes, [&](const pitched_copy& piece) {
      pitched_copy first = piece;
      pitched_copy second = piece;
      first.target = second.source = packed_end(piece, static_cast<std::byte*>(staging_));
      if (!is_upload) enqueue(first);
      add_callback([on_host = is_upload ? first : second](cuda::result result) {
        if (result == cuda::result::success) copy_on_host(on_host);
      });
      if (is_upload) enqueue(second);
    });
  }

  void make_staging() {
    const current_context inside(context_);
    void* made = nullptr;
    check_cuda(cu.MemAllocHost(&made, staging_bytes), "cuMemAllocHost");
    {
      const std::lock_guard hold(mutex_);
      if (staging_ == nullptr) std::swap(staging_, made);
    }
    if (made != nullptr) cu.MemFreeHost(made);  // another task was first
  }

  cuda::context context_;
  std::size_t most_pitch_;
  cuda::stream stream_ = nullptr;
  // Also keeps the two steps of a staged piece together in the stream.
  std::mutex mutex_;
  void* staging_ = nullptr;
  std::vector<void*> parameters_;
};

}  // namespace

std::unique_ptr<driver_stream> make_cuda_stream(cuda::context context, std::size_t most_pitch) {
  return std::make_unique<cuda_stream>(context, most_pitch);
}

}  // namespace corbel::rt::gpu
