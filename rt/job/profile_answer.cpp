// The inspector only queues each order. All else happens on the recorder's thread, which starts at the first.
#include "rt/job/profile_answer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <condition_variable>
#include <list>
#include <mutex>
#include <vector>

#include "rt/base/options.hpp"
#include "rt/base/processor_time.hpp"
#include "rt/base/thread.hpp"
#include "rt/profile/recording.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/inspector.hpp"
#include "rt/telemetry/page.hpp"
#include "rt/telemetry/profile_inquiry.hpp"

namespace corbel::rt::job {
namespace {

using telemetry::profile_order;
using telemetry::profile_progress;

// One asker's recording and its file.
class profile_answer {
 public:
  explicit profile_answer(const profile_order& order)
      : asker_(order.asker),
        path_(telemetry::profile_answer_path(telemetry::page_path(), order.asker)),
        ends_(begun_ + std::chrono::milliseconds(order.milliseconds)) {}

  void begin(unsigned hertz) {
    try {
      recording_ = std::make_unique<profile::recording>(hertz, false);
    } catch (const std::exception& problem) {
      return refuse(problem.what());
    }
    if (store_part(profile_progress::under_way)) return;
    recording_.reset();
    refuse("its part cannot be written to the run directory");
  }

  void refuse(std::string_view reason) const { store(profile_progress::refused, reason); }

  // Returns when it is next to be called.
  clock::time_point advance() {
    // The asker removes the file when it gives up, and its order may have been overwritten.
    if (is_recording() && ::access(path_.c_str(), F_OK) != 0) drop();
    if (!is_recording()) return never;
    if (clock::now() >= ends_) {
      end(profile_progress::complete);
      return never;
    }
    if (clock::now() >= next_store_) store_part(profile_progress::under_way);
    return std::min(ends_, next_store_);
  }

  void end(profile_progress how) {
    if (is_recording()) store_part(how);
    recording_.reset();
  }

  void drop() noexcept {
    recording_.reset();
    ::unlink(path_.c_str());
  }

  [[nodiscard]] bool is_recording() const noexcept { return recording_ != nullptr; }
  [[nodiscard]] std::uint64_t asker() const noexcept { return asker_; }

 private:
  bool store(profile_progress progress, std::string_view rest) const {
    return telemetry::store_answer(path_, header_, std::string(1, static_cast<char>(progress)).append(rest));
  }

  // Often at first, so that a job that dies early leaves something, but never for more than a hundredth of a core.
  bool store_part(profile_progress progress) noexcept {
    using namespace std::chrono_literals;
    const clock::duration before = own_processor_time();
    bool is_stored = false;
    try {
      is_stored = store(progress, recording_->part());
    } catch (const std::exception&) {
      // Ignored, since the job must not suffer for it. The part before this one stands.
    }
    const clock::time_point now = clock::now();
    next_store_ = now + std::max(std::clamp<clock::duration>((now - begun_) / 4, 100ms, 1s),
                                 100 * (own_processor_time() - before));
    return is_stored;
  }

  const telemetry::answer_header header_{.begun = telemetry::wall_time()};
  const clock::time_point begun_ = clock::now();
  const std::uint64_t asker_;
  const std::string path_;
  const clock::time_point ends_;
  clock::time_point next_store_ = never;
  std::unique_ptr<profile::recording> recording_;
};

class profile_answers {
 public:
  void obey(const profile_order& order) {
    const auto known = std::ranges::find(all_, std::uint64_t{order.asker}, &profile_answer::asker);
    if (known == all_.end()) {
      if (order.what == profile_order::begin) begin(order);
    } else if (order.what == profile_order::end) {
      known->end(profile_progress::complete);
    } else if (order.what == profile_order::drop) {
      known->drop();
    }
  }

  clock::time_point advance() {
    clock::time_point next = never;
    for (profile_answer& each : all_) next = std::min(next, each.advance());
    return next;
  }

  void cut_short() {
    for (profile_answer& each : all_) each.end(profile_progress::cut_short);
  }

 private:
  static constexpr std::ptrdiff_t most_at_once = 4;
  // An ended one is remembered so that a repeated order does not begin it again, and so that the files of askers who
  // died do not pile up.
  static constexpr std::size_t most_remembered = 16;

  void begin(const profile_order& order) {
    if (all_.size() == most_remembered) {
      const auto oldest = std::ranges::find(all_, false, &profile_answer::is_recording);
      oldest->drop();
      all_.erase(oldest);
    }
    profile_answer& added = all_.emplace_back(order);
    if (std::ranges::count(all_, true, &profile_answer::is_recording) == most_at_once) {
      return added.refuse(fmt::format("{} other profiles of it are being taken", most_at_once));
    }
    added.begin(std::clamp<unsigned>(order.hertz, least_profile_rate, most_profile_rate));
  }

  std::list<profile_answer> all_;  // oldest first
};

class profile_recorder {
 public:
  void queue(const profile_order& order) {
    const std::lock_guard hold(mutex_);
    if (must_stop_) return;
    if (!thread_.joinable()) {
      thread_ = start_thread("corbel-record", [this] { serve(); });
      is_serving_ = true;
    }
    orders_.push_back(order);
    changed_.notify_all();
  }

  void stop(clock::time_point deadline) {
    std::unique_lock hold(mutex_);
    must_stop_ = true;
    changed_.notify_all();
    if (changed_.wait_until(hold, deadline, [this] { return !is_serving_; }) && thread_.joinable()) thread_.join();
  }

 private:
  // False once it must stop.
  bool await_orders(clock::time_point deadline, std::vector<profile_order>& taken) {
    std::unique_lock hold(mutex_);
    changed_.wait_until(hold, deadline, [this] { return must_stop_ || !orders_.empty(); });
    taken = std::exchange(orders_, {});
    return !must_stop_;
  }

  void serve() noexcept {
    {
      profile_answers answers;
      for (std::vector<profile_order> taken; await_orders(answers.advance(), taken);) {
        try {
          for (const profile_order& each : taken) answers.obey(each);
        } catch (const std::bad_alloc&) {
          // Ignored: askers repeat their orders.
        }
      }
      answers.cut_short();
    }
    const std::lock_guard hold(mutex_);
    is_serving_ = false;
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<profile_order> orders_;
  bool must_stop_ = false;
  bool is_serving_ = false;
  std::thread thread_;
};

// Never destroyed: the program may call exit while its thread runs.
profile_recorder& the_profile_recorder() {
  static auto* const instance = new profile_recorder;
  return *instance;
}

}  // namespace

void offer_profiles() noexcept {
  telemetry::hand_over(telemetry::inquiry::profile, [](std::uint64_t argument) {
    the_profile_recorder().queue(std::bit_cast<profile_order>(argument));
  });
}

void stop_profile_answers() noexcept { the_profile_recorder().stop(never); }

void hurry_profile_answers() noexcept { the_profile_recorder().stop(clock::now() + std::chrono::seconds(2)); }

}  // namespace corbel::rt::job
