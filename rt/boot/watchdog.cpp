// Waits for a loss, passes it on, and ends the process.
#include "rt/boot/watchdog.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/shortage.hpp"
#include "rt/boot/loss.hpp"
#include "rt/boot/sockets.hpp"

namespace corbel::rt::boot {
namespace {

using namespace std::chrono_literals;

// A transport often notices a death first, and knows least about it. These are the times in which the true cause may
// still come from a lifeline, or in which `corbel run` may end the job with it.
constexpr auto time_for_news = 500ms;
constexpr auto time_for_corbel_run = 5s;

// A launcher blames the first process that it sees ending, so those that merely follow must not overtake it.
constexpr auto head_start = 1s;

constexpr std::string_view no_memory_to_watch = "there is no memory to watch over the job";

// Never left dangling while a job runs, since the job's membership is never destroyed.
constinit std::atomic<watchdog*> the_watchdog{nullptr};

// Standard error may be a pipe that a stalled launcher has let fill up.
void kill_this_process_after(std::chrono::seconds delay) noexcept {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  const itimerspec once{{}, {delay.count(), 0}};
  if (timer_t timer{}; ::timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) ::timer_settime(timer, 0, &once, nullptr);
}

}  // namespace

watchdog::watchdog(int channel, std::unique_ptr<peer_watch> peers, rites_function rites)
    : channel_(channel), peers_(std::move(peers)), rites_(rites), wake_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_) throw_errno("cannot watch the job");
  thread_ = start_thread("corbel-lifeline", [this] { insist(no_memory_to_watch, [this] { run(); }); });
  sanitizer::release(this);
  // Release: pairs with the acquire in `current_watchdog`.
  the_watchdog.store(this, std::memory_order_release);
}

watchdog::~watchdog() {
  leave("a locale left the job without calling corbel_finalize");
  the_watchdog = nullptr;
}

void watchdog::leave(std::string_view cause) noexcept {
  {
    const std::lock_guard hold(mutex_);
    if (orders_.leave_with) return;
    insist(no_memory_to_watch, [&] { orders_.leave_with = cause; });
  }
  ::eventfd_write(wake_.get(), 1);
  thread_.join();
}

void watchdog::detach() noexcept {
  the_watchdog = nullptr;
  wake_.reset();
  if (!peers_) return;
  peers_->lines.close();
  peers_->links.close();
}

void watchdog::note_contact(int peer) noexcept {
  if (peers_) peers_->links.note_contact(peer);
}

void watchdog::report(std::string_view cause) noexcept {
  const std::lock_guard hold(mutex_);
  if (orders_.reported_at != never) return;
  insist(no_memory_to_watch, [&] { orders_.reported = cause; });
  orders_.reported_at = clock::now();
  ::eventfd_write(wake_.get(), 1);
}

void watchdog::end_locale(const loss& lost) noexcept {
  kill_this_process_after(head_start + 1s);
  if (peers_) peers_->lines.hang_up(lost.cause);
  rites_(lost.cause);
  // Not every locale of a large job says it. Locale 0 does, in case the witnesses are cut off from the launcher.
  if (lost.first_hand || process.locale == 0) say({"ending the job: ", lost.cause});
  std::this_thread::sleep_for(head_start);
  ::_exit(EXIT_FAILURE);
}

void watchdog::run() {
  // Standard error may have gone with the launcher.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  ::pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

  const std::chrono::milliseconds patience = channel_ >= 0 ? time_for_corbel_run : time_for_news;
  for (clock::time_point give_up_at = never;;) {
    std::vector<pollfd> watched{{channel_, POLLRDHUP, 0}, {wake_.get(), POLLIN, 0}};
    if (peers_) {
      peers_->lines.add_descriptors(watched);
      peers_->links.add_descriptors(watched);
    }
    ::poll(watched.data(), watched.size(),
           milliseconds_until(std::min(give_up_at, peers_ ? peers_->links.next_check() : never)));
    if ((watched[0].revents & (POLLRDHUP | POLLHUP)) != 0) {
      rites_("`corbel run` is gone");
      ::kill(::getpid(), SIGKILL);
    }
    if (eventfd_t count = 0; watched[1].revents != 0) ::eventfd_read(wake_.get(), &count);
    const orders given = [&] {
      const std::lock_guard hold(mutex_);
      return orders_;
    }();

    std::optional<loss> lost;
    if (peers_) {
      lost = peers_->lines.serve();
      if (!lost) lost = peers_->links.serve();
      // A locale that is failing by itself has its own words and status.
      if (lost && given.leave_with.value_or("").empty()) end_locale(*lost);
    }
    // A neighbour that has yet to connect would find nobody, and blame the network. It comes, unless something is lost.
    if (given.leave_with && (!peers_ || lost || peers_->lines.is_complete())) {
      if (peers_) peers_->lines.hang_up(*given.leave_with);
      return;
    }
    if (given.reported_at != never) give_up_at = given.reported_at + patience;
    if (clock::now() < give_up_at) continue;
    if (channel_ >= 0) fatal({given.reported});
    end_locale({peers_ ? peers_->job.name_of(process.locale) + ": " + given.reported : given.reported});
  }
}

namespace {

watchdog* current_watchdog() noexcept {
  // Acquire: PMIx's thread is older than the watchdog.
  watchdog* const found = the_watchdog.load(std::memory_order_acquire);
  if (found != nullptr) sanitizer::acquire(found);
  return found;
}

}  // namespace

void note_contact(int peer) noexcept {
  if (watchdog* const found = current_watchdog()) found->note_contact(peer);
}

void report_loss(std::string_view cause) noexcept {
  if (watchdog* const found = current_watchdog()) found->report(cause);
}

}  // namespace corbel::rt::boot
