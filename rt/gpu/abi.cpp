// The C calls of abi/gpu.h: checking their arguments, and turning failures into statuses.
#include <corbel/abi/gpu.h>
#include <fmt/core.h>

#include <memory>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/gpu/copy.hpp"
#include "rt/gpu/device.hpp"
#include "rt/gpu/exit_guard.hpp"
#include "rt/gpu/wait.hpp"

namespace corbel::rt::gpu {
namespace {

// Runs `action` if the job is running.
template <class Action>
corbel_status gpu_call(const char* call, const Action& action) noexcept {
  if (!is_running()) return fail_not_running(call);
  return guarded([&] {
    action([call](auto* pointer, const char* what) -> auto& {
      if (pointer == nullptr) throw failure(CORBEL_BAD_ARGUMENT, fmt::format("{} was given a null {}", call, what));
      return *pointer;
    });
    return CORBEL_OK;
  });
}

}  // namespace
}  // namespace corbel::rt::gpu

namespace rt = corbel::rt;

corbel_status corbel_gpu_count(int* count) noexcept {
  if (count != nullptr) *count = 0;
  return rt::gpu::gpu_call("corbel_gpu_count", [&](auto given) {
    int& result = given(count, "count");
    result = static_cast<int>(rt::gpu::devices().size());
  });
}

corbel_status corbel_gpu_describe(int gpu, corbel_gpu_info* info) noexcept {
  return rt::gpu::gpu_call("corbel_gpu_describe", [&](auto given) {
    if (given(info, "info").size < sizeof *info) {
      throw rt::failure(CORBEL_BAD_ARGUMENT, "corbel_gpu_describe was given an info whose size is not set");
    }
    const rt::gpu::driver_device& driver = *rt::gpu::device_at(gpu).driver;
    const rt::gpu::device_traits& traits = driver.traits();
    *info = {info->size,    traits.backend,          traits.ordinal,        traits.name.c_str(),
             traits.memory, driver.native_context(), driver.native_device()};
  });
}

corbel_status corbel_gpu_allocate(corbel_gpu_block* block, int gpu, size_t bytes, corbel_site site) noexcept {
  if (block != nullptr) *block = nullptr;
  return rt::gpu::gpu_call("corbel_gpu_allocate", [&](auto given) {
    corbel_gpu_block& result = given(block, "place for the block");
    result =
        allocate(rt::gpu::device_at(gpu), bytes, rt::telemetry::id_of(site), rt::gpu::block_use::lasting).release();
  });
}

void corbel_gpu_deallocate(corbel_gpu_block block) noexcept {
  if (block != nullptr) rt::gpu::block_deleter()(block);
}

void* corbel_gpu_block_native(corbel_gpu_block block) noexcept { return block != nullptr ? block->native : nullptr; }

corbel_status corbel_gpu_main_stream(corbel_gpu_stream* stream, int gpu) noexcept {
  if (stream != nullptr) *stream = nullptr;
  return rt::gpu::gpu_call("corbel_gpu_main_stream", [&](auto given) {
    corbel_gpu_stream& result = given(stream, "place for the stream");
    result = rt::gpu::device_at(gpu).main_stream.get();
  });
}

corbel_status corbel_gpu_stream_create(corbel_gpu_stream* stream, int gpu) noexcept {
  if (stream != nullptr) *stream = nullptr;
  return rt::gpu::gpu_call("corbel_gpu_stream_create", [&](auto given) {
    corbel_gpu_stream& result = given(stream, "place for the stream");
    rt::gpu::device& owner = rt::gpu::device_at(gpu);
    auto made = std::make_unique<rt::gpu::stream>(rt::gpu::stream{owner, owner.driver->make_stream()});
    rt::gpu::watch_stream_at_exit(*made);
    result = made.release();
  });
}

// After the job the driver may be gone, and in the child of a fork its threads are. The stream is then left as it is.
void corbel_gpu_stream_destroy(corbel_gpu_stream stream) noexcept {
  if (stream == nullptr || stream == stream->owner.main_stream.get() || !rt::is_running()) return;
  rt::gpu::wait_regardless(*stream, rt::telemetry::unknown_site);
  rt::gpu::forget_stream_at_exit(*stream);
  delete stream;
}

void* corbel_gpu_stream_native(corbel_gpu_stream stream) noexcept {
  return stream != nullptr ? stream->queue->native() : nullptr;
}

corbel_status corbel_gpu_synchronize(corbel_gpu_stream stream, corbel_site site) noexcept {
  return rt::gpu::gpu_call("corbel_gpu_synchronize", [&](auto given) {
    rt::gpu::synchronize(given(stream, "stream"), rt::telemetry::id_of(site));
  });
}

corbel_status corbel_gpu_begin_wait(corbel_scope* scope, corbel_gpu_stream stream, corbel_site site) noexcept {
  if (!rt::is_running()) return rt::fail_not_running("corbel_gpu_begin_wait");
  if (stream == nullptr) return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_gpu_begin_wait was given a null stream");
  if (scope == nullptr) {
    rt::gpu::wait_regardless(*stream, rt::telemetry::id_of(site));
    return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_gpu_begin_wait was given a null scope");
  }
  return rt::guarded([&] { return rt::gpu::begin_wait(scope, *stream, rt::telemetry::id_of(site)); });
}

corbel_status corbel_gpu_copy(corbel_gpu_stream stream, const corbel_gpu_copy_layout* layout,
                              corbel_site site) noexcept {
  return rt::gpu::gpu_call("corbel_gpu_copy", [&](auto given) {
    rt::gpu::copy_and_wait(given(stream, "stream"), given(layout, "layout"), rt::telemetry::id_of(site));
  });
}

corbel_status corbel_gpu_start_copy(corbel_gpu_stream stream, const corbel_gpu_copy_layout* layout,
                                    corbel_site site) noexcept {
  return rt::gpu::gpu_call("corbel_gpu_start_copy", [&](auto given) {
    rt::gpu::start_copy(given(stream, "stream"), given(layout, "layout"), rt::telemetry::id_of(site), false);
  });
}
