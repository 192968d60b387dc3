// OpenCL does not say what becomes of a command after one that failed. So each command's event is kept until it is
// known to have succeeded, or its failure has been reported.
#include "rt/gpu/backend/opencl_stream.hpp"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "rt/gpu/backend/opencl_notice.hpp"
#include "rt/gpu/backend/pieces.hpp"

namespace corbel::rt::gpu {
namespace {

using triple = std::array<std::size_t, 3>;

triple origin_of(const pitched_copy::end& end) noexcept {
  return {end.offset % end.row_pitch, end.offset % end.slice_pitch / end.row_pitch, end.offset / end.slice_pitch};
}

class opencl_stream final : public driver_stream {
 public:
  opencl_stream(cl_context context, cl_device_id device) {
    cl_int code = CL_SUCCESS;
    queue_.reset(opencl.CreateCommandQueue(context, device, 0, &code));
    check_opencl(code, "clCreateCommandQueue");
  }

  [[nodiscard]] void* native() const noexcept override {
    is_shared_.store(true, std::memory_order_relaxed);
    return queue_.get();
  }

  void start_copy(const pitched_copy& what, bool /*is_awaited*/) override {
    if (what.rows == 1 && what.slices == 1) {
      return check_opencl(enqueue([&](cl_event* event) { return copy_run(what, event); }), "copy");
    }
    const cl_int code = enqueue([&](cl_event* event) { return copy_box(what, event); });
    // Within one buffer, OpenCL refuses ends that interleave or whose pitches differ.
    if (what.target.block == what.source.block && (code == CL_MEM_COPY_OVERLAP || code == CL_INVALID_VALUE)) {
      return for_each_piece(what, what.row_bytes, [this](const pitched_copy& row) { start_copy(row, false); });
    }
    check_opencl(code, "pitched copy");
  }

  void start(compiled_function& function, const grid& shape, std::span<const launch_argument> arguments) override {
    auto& own = static_cast<opencl_function&>(function);
    triple items{};
    for (std::size_t d = 0; d < items.size(); ++d) items[d] = shape.groups[d] * shape.group_size[d];
    const cl_uint rank = items[2] > 1 ? 3 : items[1] > 1 ? 2 : 1;
    const std::lock_guard hold(own.arguments);
    for (cl_uint index = 0; const launch_argument& each : arguments) {
      check_opencl(opencl.SetKernelArg(own.kernel.get(), index++, each.bytes, each.data), "clSetKernelArg");
    }
    const cl_int code = enqueue([&](cl_event* event) {
      return opencl.EnqueueNDRangeKernel(queue_.get(), own.kernel.get(), rank, nullptr, items.data(),
                                         shape.group_size.data(), 0, nullptr, event);
    });
    check_opencl(code, "clEnqueueNDRangeKernel");
  }

  std::unique_ptr<driver_notice> notify(listener done, void* context) override {
    return notify_after_latest(done, context, is_shared_.load(std::memory_order_relaxed));
  }
  std::unique_ptr<driver_notice> notify_of_own_work(listener done, void* context) override {
    return notify_after_latest(done, context, false);
  }

 private:
  // `call` puts one command into the queue.
  template <class Call>
  cl_int enqueue_held(const Call& call) {
    if (unreported_.size() == unreported_.capacity()) {
      std::erase_if(unreported_, [](const owned_event& each) { return status_of(each) == CL_COMPLETE; });
      unreported_.reserve(2 * unreported_.size() + 8);
    }
    cl_event event = nullptr;
    const cl_int code = call(&event);
    if (code == CL_SUCCESS) unreported_.emplace_back(event);
    return code;
  }
  template <class Call>
  cl_int enqueue(const Call& call) {
    const std::lock_guard hold(mutex_);
    return enqueue_held(call);
  }

  std::unique_ptr<driver_notice> notify_after_latest(listener done, void* context, bool needs_marker) {
    std::vector<owned_event> events;
    {
      const std::lock_guard hold(mutex_);
      if (needs_marker || unreported_.empty()) {
        const cl_int code = enqueue_held(
            [&](cl_event* event) { return opencl.EnqueueMarkerWithWaitList(queue_.get(), 0, nullptr, event); });
        check_opencl(code, "clEnqueueMarkerWithWaitList");
      }
      events.swap(unreported_);
    }
    check_opencl(opencl.Flush(queue_.get()), "clFlush");
    return listen_to_events(std::move(events), done, context);
  }

  cl_int copy_run(const pitched_copy& what, cl_event* event) const noexcept {
    const pitched_copy::end& to = what.target;
    const pitched_copy::end& from = what.source;
    if (from.block == nullptr) {
      return opencl.EnqueueWriteBuffer(queue_.get(), static_cast<cl_mem>(to.block), CL_FALSE, to.offset, what.row_bytes,
                                       from.host + from.offset, 0, nullptr, event);
    }
    if (to.block == nullptr) {
      return opencl.EnqueueReadBuffer(queue_.get(), static_cast<cl_mem>(from.block), CL_FALSE, from.offset,
                                      what.row_bytes, to.host + to.offset, 0, nullptr, event);
    }
    return opencl.EnqueueCopyBuffer(queue_.get(), static_cast<cl_mem>(from.block), static_cast<cl_mem>(to.block),
                                    from.offset, to.offset, what.row_bytes, 0, nullptr, event);
  }

  cl_int copy_box(const pitched_copy& what, cl_event* event) const noexcept {
    const pitched_copy::end to = with_valid_pitches(what, what.target);
    const pitched_copy::end from = with_valid_pitches(what, what.source);
    const triple region{what.row_bytes, what.rows, what.slices};
    constexpr triple corner{};
    if (from.block == nullptr) {
      return opencl.EnqueueWriteBufferRect(queue_.get(), static_cast<cl_mem>(to.block), CL_FALSE, origin_of(to).data(),
                                           corner.data(), region.data(), to.row_pitch, to.slice_pitch, from.row_pitch,
                                           from.slice_pitch, from.host + from.offset, 0, nullptr, event);
    }
    if (to.block == nullptr) {
      return opencl.EnqueueReadBufferRect(
          queue_.get(), static_cast<cl_mem>(from.block), CL_FALSE, origin_of(from).data(), corner.data(), region.data(),
          from.row_pitch, from.slice_pitch, to.row_pitch, to.slice_pitch, to.host + to.offset, 0, nullptr, event);
    }
    return opencl.EnqueueCopyBufferRect(queue_.get(), static_cast<cl_mem>(from.block), static_cast<cl_mem>(to.block),
                                        origin_of(from).data(), origin_of(to).data(), region.data(), from.row_pitch,
                                        from.slice_pitch, to.row_pitch, to.slice_pitch, 0, nullptr, event);
  }

  opencl_owner<cl_command_queue, &opencl_calls::ReleaseCommandQueue> queue_;
  // Whether the program may have put commands of its own there, so that a wait needs a marker. Relaxed: a wait is only
  // for work that was started before it, and so after this was set.
  mutable std::atomic<bool> is_shared_{false};
  std::mutex mutex_;
  std::vector<owned_event> unreported_;  // in the queue's order
};

}  // namespace

std::unique_ptr<driver_stream> make_opencl_stream(cl_context context, cl_device_id device) {
  return std::make_unique<opencl_stream>(context, device);
}

}  // namespace corbel::rt::gpu
