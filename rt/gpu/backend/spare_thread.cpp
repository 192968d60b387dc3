// The exception travels whole, so that its type is kept.
#include "rt/gpu/backend/spare_thread.hpp"

#include <corbel/abi/task.h>

#include <exception>
#include <string>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"

namespace corbel::rt::gpu {

void run_aside(const std::function<void()>& work, telemetry::site_id site) {
  if (!is_running()) return work();
  struct errand {
    const std::function<void()>& work;
    std::exception_ptr thrown;
  } own{work, nullptr};
  const auto run = [](void* argument) noexcept -> corbel_status {
    errand& given = *static_cast<errand*>(argument);
    try {
      given.work();
    } catch (...) {
      given.thrown = std::current_exception();
    }
    return CORBEL_OK;
  };
  if (const corbel_status status = corbel_blocking(run, &own, telemetry::handle_of(site)); status != CORBEL_OK) {
    throw failure(status, std::string(last_error != nullptr ? last_error->message() : "out of memory"));
  }
  if (own.thrown) std::rethrow_exception(own.thrown);
}

}  // namespace corbel::rt::gpu
