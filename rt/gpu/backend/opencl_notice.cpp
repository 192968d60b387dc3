// OpenCL promises a callback for a command that failed, but PoCL makes none. So the one who waits may find the failure
// first, and a callback may then still come, or never.
#include "rt/gpu/backend/opencl_notice.hpp"

#include <atomic>
#include <span>

#include "rt/base/sanitizer.hpp"

namespace corbel::rt::gpu {
namespace {

struct opencl_delivery {
  driver_stream::listener done;
  void* context;
  std::span<const owned_event> earlier;  // they last until `done` is called
  std::atomic<bool> is_made{false};

  void make(cl_int status_of_last) noexcept {
    // Relaxed: it only picks who calls.
    if (is_made.exchange(true, std::memory_order_relaxed)) return;
    cl_int status = CL_COMPLETE;
    // The first failure is the cause of the others.
    for (const owned_event& each : earlier) status = status < 0 ? status : status_of(each);
    if (status >= 0) status = status_of_last;
    if (status >= 0) return done(context, nullptr);
    done(context, status == CL_MEM_OBJECT_ALLOCATION_FAILURE ? found_no_memory : opencl_error_text(status));
  }
};

class opencl_notice final : public driver_notice {
 public:
  opencl_notice(std::vector<owned_event> events, driver_stream::listener done, void* context)
      : events_(std::move(events)), delivery_(std::make_shared<opencl_delivery>()) {
    delivery_->done = done;
    delivery_->context = context;
    delivery_->earlier = std::span(events_).first(events_.size() - 1);
    using share = std::shared_ptr<opencl_delivery>;
    const auto deliver = [](cl_event, cl_int status, void* data) noexcept {
      sanitizer::acquire_always(data);
      (*std::unique_ptr<share>(static_cast<share*>(data)))->make(status);
    };
    auto* const callbacks = new share(delivery_);
    sanitizer::release_always(callbacks);
    const cl_int code = opencl.SetEventCallback(events_.back().get(), CL_COMPLETE, deliver, callbacks);
    if (code != CL_SUCCESS) delete callbacks;
    check_opencl(code, "clSetEventCallback");
  }

  void look_for_failure() noexcept override {
    if (const cl_int status = status_of(events_.back()); status < 0) delivery_->make(status);
  }

 private:
  std::vector<owned_event> events_;
  std::shared_ptr<opencl_delivery> delivery_;
};

}  // namespace

cl_int status_of(const owned_event& event) noexcept {
  cl_int status = CL_COMPLETE;
  const cl_int code =
      opencl.GetEventInfo(event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
  return code == CL_SUCCESS ? status : code;
}

std::unique_ptr<driver_notice> listen_to_events(std::vector<owned_event> events, driver_stream::listener done,
                                                void* context) {
  return std::make_unique<opencl_notice>(std::move(events), done, context);
}

}  // namespace corbel::rt::gpu
