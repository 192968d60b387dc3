// Carries one stream of every locale to one of the launcher's own.
//
// It has a thread to itself, since a write to a stalled reader blocks, and the descriptor is shared with other
// processes and so cannot be made non-blocking. Meanwhile the locales' pipes fill, and they wait in turn.
#pragma once

#include <poll.h>

#include <atomic>
#include <memory>
#include <vector>

#include "cli/launch/line_merger.hpp"
#include "rt/base/file.hpp"
#include "rt/base/thread.hpp"

namespace corbel::cli {

class relay : public std::enable_shared_from_this<relay> {
 public:
  relay(int target, int locales);

  // Before `start`, once for each locale in turn. Returns the end that the locale writes to.
  rt::unique_fd add_source();

  // The thread keeps the relay alive, so one that is stalled can be left behind.
  void start();

  // Once the writers are gone: passes on what they left, without waiting for more.
  void finish() noexcept;

  // An eventfd that counts up when `error` or `is_done` changes.
  [[nodiscard]] int news() const noexcept { return news_.get(); }
  // The errno of the first write that failed, or 0. All that follows it is dropped.
  [[nodiscard]] int error() const noexcept { return error_; }
  [[nodiscard]] bool is_done() const noexcept { return done_; }
  // When the write in progress began; never if there is none.
  [[nodiscard]] rt::clock::time_point blocked_since() const noexcept { return blocked_since_; }
  // Only once it is done.
  [[nodiscard]] bool ends_mid_line() const noexcept { return merger_.ends_mid_line(); }

 private:
  void run();
  void await_input(std::vector<pollfd>& watched);
  void read_from(std::size_t source);
  void write(std::string_view bytes);

  int target_;
  bool to_terminal_;
  bool to_file_ = false;
  rt::unique_fd finish_;
  rt::unique_fd news_;

  // The thread's own, from `start` until it is done.
  std::vector<rt::unique_fd> sources_;
  line_merger merger_;
  std::vector<char> buffer_;
  bool finishing_ = false;
  rt::clock::duration contended_for_{};

  // Written by the thread. Sequentially consistent, the default: none is on a hot path.
  std::atomic<int> error_{0};
  std::atomic<bool> done_{false};
  std::atomic<rt::clock::time_point> blocked_since_{rt::never};
};

}  // namespace corbel::cli
