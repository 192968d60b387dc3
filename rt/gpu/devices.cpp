// Finding and opening this locale's GPUs, at the first call that needs them.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "rt/base/bytes.hpp"
#include "rt/base/hosts.hpp"
#include "rt/base/log.hpp"
#include "rt/base/process.hpp"
#include "rt/base/text.hpp"
#include "rt/comm/call/direct.hpp"
#include "rt/gpu/backend/spare_thread.hpp"
#include "rt/gpu/device.hpp"
#include "rt/gpu/exit_guard.hpp"
#include "rt/gpu/lifecycle.hpp"
#include "rt/gpu/live_blocks.hpp"
#include "rt/gpu/sharing.hpp"
#include "rt/gpu/stock.hpp"
#include "rt/gpu/survey.hpp"
#include "rt/task/pool.hpp"

namespace corbel::rt::gpu {
namespace {

struct locale_devices {
  // Written by `start`.
  gpu_choice chosen = gpu_choice::automatic;
  std::string visibility;  // the variables that hide devices from a process

  // Written once, under `finding`. Release and acquire on `is_settled` publish them.
  corbel_mutex finding{};
  std::atomic<bool> is_settled{false};
  std::vector<device*> all;
  std::string why_none;
  std::optional<failure> failed;
};

// Never destroyed, since tasks may use it while the process exits.
locale_devices& own_devices = *new locale_devices;

corbel_status tell_place(const void* /*argument*/, std::size_t /*bytes*/, corbel_reply* reply) noexcept {
  return guarded([&] {
    byte_writer answer;
    answer.text(own_devices.visibility);
    for (const unsigned cpu : task::pool.placed.cpus) answer.value(cpu);
    return corbel_reply_write(reply, answer.view().data(), answer.view().size());
  });
}

// The locale's CPUs, unless it sees other devices than this one. A handler answers, so it may be busy meanwhile.
std::optional<cpu_list> cpus_of_sharer(int locale) {
  if (locale == process.locale) return task::pool.placed.cpus;
  std::string answer;
  const auto keep = [](void* into, int, const void* data, std::size_t bytes) noexcept {
    return guarded([&] {
      static_cast<std::string*>(into)->assign(static_cast<const char*>(data), bytes);
      return CORBEL_OK;
    });
  };
  const comm::call question{tell_place, {}, telemetry::unknown_site, telemetry::unknown_site, false};
  if (const corbel_status status = comm::call_and_wait(comm::run_as::handler, locale, question, {keep, &answer});
      status != CORBEL_OK) {
    throw failure(status, fmt::format("cannot share out the host's GPUs with locale {}: {}", locale,
                                      last_error != nullptr ? last_error->message() : ""));
  }
  byte_reader reader(answer);
  if (reader.text() != own_devices.visibility) return std::nullopt;
  cpu_list cpus;
  while (!reader.rest().empty()) cpus.push_back(reader.value<unsigned>());
  return cpus;
}

std::vector<std::size_t> own_share_of(const survey& taken) {
  if (taken.devices.size() <= 1) return std::vector<std::size_t>(taken.devices.size(), 0);
  std::vector<cpu_list> sharers;
  std::size_t own = 0;
  for (const int locale : hosts().locales_on(hosts().host_of(process.locale))) {
    if (locale == process.locale) own = sharers.size();
    if (std::optional<cpu_list> cpus = cpus_of_sharer(locale)) sharers.push_back(std::move(*cpus));
  }
  std::vector<cpu_list> near;
  near.reserve(taken.devices.size());
  for (const survey::sighting& each : taken.devices) near.push_back(cpus_near(each.driver->traits().pci_address));
  return share_out(near, sharers)[own];
}

// With a back end named, its faults are errors. Otherwise the locale does without.
void report_fault(const std::string& text) {
  if (own_devices.chosen != gpu_choice::automatic) throw failure(CORBEL_GPU_ERROR, text);
  log_warning(text);
}

void open_device(std::unique_ptr<driver_device> driver) {
  const device_traits traits = driver->traits();
  const std::string name = fmt::format("{} device {} ({})", backend_name(traits.backend), traits.ordinal, traits.name);
  try {
    driver->open();
    auto made = std::make_unique<device>(device{static_cast<int>(own_devices.all.size()), std::move(driver), nullptr});
    made->main_stream = std::make_unique<stream>(stream{*made, made->driver->make_stream()});
    made->memory = std::make_shared<stock>(*made->driver);
    log_debug(fmt::format("GPU {} is {}, with {}", made->number, name, format_size(traits.memory)));
    own_devices.all.push_back(made.release());
    watch_stream_at_exit(*own_devices.all.back()->main_stream);
  } catch (const failure& problem) {
    own_devices.why_none += fmt::format("\n  {} cannot be opened.", name);
    report_fault(fmt::format("{} cannot be opened: {}", name, problem.what()));
  }
}

void find_own_devices() {
  std::string& why = own_devices.why_none;
  if (own_devices.chosen == gpu_choice::off) {
    why = "\n  The job runs with --gpus off.";
    return;
  }
  survey seen;
  on_spare_thread([&] { seen = survey_host(own_devices.chosen); }, telemetry::unknown_site);
  for (const survey::absence& each : seen.absent) {
    why += fmt::format("\n  {}: {}.", backend_name(each.backend), each.why);
    if (own_devices.chosen != gpu_choice::automatic) {
      report_fault(fmt::format("--gpus {} finds no device: {}\n  With --gpus auto a job runs without one.",
                               lower_case(backend_name(each.backend)), each.why));
    } else if (each.is_broken) {
      report_fault(fmt::format("{} is not used: {}", backend_name(each.backend), each.why));
    }
  }
  std::erase_if(seen.devices, [&](const survey::sighting& each) {
    if (each.unused_because.empty()) return false;
    why += fmt::format("\n  {} is not used: {}.", each.driver->traits().name, each.unused_because);
    return true;
  });
  const std::vector<std::size_t> share = own_share_of(seen);
  for (const std::size_t index : share) {
    on_spare_thread([&] { open_device(std::move(seen.devices[index].driver)); }, telemetry::unknown_site);
  }
}

[[gnu::cold]] void settle_devices() {
  corbel_mutex_lock(&own_devices.finding, CORBEL_FOREVER, nullptr);
  const std::unique_ptr<corbel_mutex, void (*)(corbel_mutex*)> hold(&own_devices.finding, corbel_mutex_unlock);
  if (own_devices.is_settled.load(std::memory_order_relaxed)) return;  // the lock orders it
  try {
    find_own_devices();
  } catch (const failure& problem) {
    own_devices.failed = problem;
  } catch (const std::bad_alloc&) {
    own_devices.failed.emplace(CORBEL_NO_MEMORY, "out of memory");
  }
  own_devices.is_settled.store(true, std::memory_order_release);
}

}  // namespace

std::span<device* const> devices() {
  if (!is_running()) [[unlikely]] {
    const corbel_status status = fail_not_running("a call that needs a GPU");
    throw failure(status, std::string(last_error != nullptr ? last_error->message() : ""));
  }
  if (!own_devices.is_settled.load(std::memory_order_acquire)) settle_devices();
  if (own_devices.failed) throw failure(*own_devices.failed);
  return own_devices.all;
}

device& device_at(int number) {
  const std::span<device* const> all = devices();
  if (number >= 0 && static_cast<std::size_t>(number) < all.size()) return *all[static_cast<std::size_t>(number)];
  throw failure(CORBEL_BAD_ARGUMENT, all.empty()
                                         ? fmt::format("there is no GPU {}: locale {} has none{}", number,
                                                       process.locale, own_devices.why_none)
                                         : fmt::format("there is no GPU {}: locale {} has {}, numbered from 0", number,
                                                       process.locale, format_count(all.size(), "GPU")));
}

void on_spare_thread(const std::function<void()>& work, site_id site) {
  run_aside([&] { run_before_exit(work); }, site);
}

void start(gpu_choice chosen) {
  own_devices.chosen = chosen;
  for (const char* const name :
       {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}) {
    if (const char* const value = std::getenv(name)) own_devices.visibility += fmt::format("{}={}\n", name, value);
  }
  track_live_blocks();
}

void stop() noexcept {
  if (!own_devices.is_settled.load(std::memory_order_acquire)) return;
  for (device* const each : own_devices.all) {
    try {
      synchronize(*each->main_stream, telemetry::unknown_site);
    } catch (const std::exception& problem) {
      log_warning(problem.what());
    }
    each->memory->free_spares();
  }
}

}  // namespace corbel::rt::gpu
