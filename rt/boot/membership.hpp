// This process's membership of a job: who it is, and a slow way to reach the others before and after the transports.
#pragma once

#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "rt/base/file.hpp"
#include "rt/boot/protocol.hpp"

namespace corbel::rt::boot {

class membership {
 public:
  // Joins the job of the launcher that started this process. Without one, it founds a job of one locale.
  membership();
  membership(const membership&) = delete;
  membership& operator=(const membership&) = delete;
  ~membership();

  [[nodiscard]] const identity& who() const noexcept { return who_; }
  [[nodiscard]] bool has_launcher() const noexcept { return static_cast<bool>(channel_); }

  // Every locale's bytes, by locale. Blocks the thread until all have called it.
  std::vector<std::string> all_gather(std::string_view mine);

  // From now on, if the launcher goes away, `last_rites` runs on another thread and the process is killed.
  void die_with_launcher(void (*last_rites)() noexcept);

  // Tells the launcher that this locale's end is an orderly one.
  void finish(bool fail_for_leaks);

  // For the child of a fork, which must not keep the launcher waiting on the socket.
  void detach() noexcept { channel_.reset(); }

 private:
  frame request(frame_kind kind, std::string_view payload);
  void stop_watching() noexcept;

  identity who_;
  unique_fd channel_;
  unique_fd stop_event_;
  std::thread watcher_;
};

}  // namespace corbel::rt::boot
