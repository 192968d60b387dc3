// The answers are files that a job wrote, so they are never held whole, and what is in a part is left to the client.
#include "agent/profile_reader.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <thread>

#include "agent/job_reader.hpp"
#include "agent/rates.hpp"
#include "rt/base/error.hpp"
#include "rt/base/options.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/profile_inquiry.hpp"

namespace corbel::agent {
namespace {

using rt::telemetry::open_page_file;
using rt::telemetry::page_file;
using rt::telemetry::profile_order;
using rt::telemetry::profile_progress;

// An answer as it was when it was opened. The locale replaces the file, and never changes it.
class stored_part {
 public:
  // Nothing if there is none. Throws a failure if it is no answer.
  static std::optional<stored_part> open(const std::string& path) {
    std::optional<page_file> stored = open_page_file(path);
    if (!stored) return std::nullopt;
    stored_part part;
    part.file_ = std::move(stored->file);
    rt::telemetry::answer_header header;
    struct stat found{};
    if (!rt::read_exactly(part.file_.get(), &header, sizeof header) ||
        header.magic != rt::telemetry::answer_header::own_magic ||
        !rt::read_exactly(part.file_.get(), &part.progress_, 1) || ::fstat(part.file_.get(), &found) != 0) {
      throw rt::failure(CORBEL_BAD_ARGUMENT, "its answer is corrupt, or of another version");
    }
    part.bytes_left_ = static_cast<std::size_t>(found.st_size) - sizeof header - 1;
    if (part.bytes_left_ > locale_part::most_bytes) {
      throw rt::failure(CORBEL_BAD_ARGUMENT,
                        "its answer is too large: it may have " + rt::format_size(locale_part::most_bytes));
    }
    return part;
  }

  [[nodiscard]] profile_progress progress() const noexcept { return progress_; }

  // Empty at the end.
  std::string read(std::size_t most_bytes) {
    std::string bytes(std::min(most_bytes, bytes_left_), '\0');
    if (!rt::read_exactly(file_.get(), bytes.data(), bytes.size())) {
      throw rt::failure(CORBEL_BAD_ARGUMENT, "its answer is cut short");
    }
    bytes_left_ -= bytes.size();
    return bytes;
  }

 private:
  rt::unique_fd file_;
  profile_progress progress_ = profile_progress::refused;
  std::size_t bytes_left_ = 0;
};

constexpr const char* has_ended_meanwhile = "it ended before the time was up";
constexpr const char* is_stopped = "it is stopped by a signal or a debugger";

// One locale's recording, from the order to the part.
class asked_locale {
 public:
  asked_locale(std::string page, int locale, const profile_query& query)
      : page_(std::move(page)),
        answer_(rt::telemetry::profile_answer_path(page_, query.id % profile_order::askers)),
        locale_(locale),
        query_(query) {}

  // Returns the seconds after which it is worth looking again, or nothing once no more is awaited.
  std::optional<double> advance(bool must_end) {
    try {
      if (!is_settled_) look(must_end);
    } catch (const rt::failure& problem) {
      settle(problem.what());
    }
    if (is_settled_) return std::nullopt;
    return std::clamp(ends_.value_or(0) - monotonic_seconds(), 0.02, 0.1);
  }

  // False if the asker is gone.
  bool send_part(const std::function<bool(const profile_piece&)>& send) {
    try {
      std::optional<stored_part> part = stored_part::open(answer_);
      if (part && part->progress() == profile_progress::refused) throw rt::failure(CORBEL_BAD_STATE, part->read(500));
      if (!part && flaw_.empty()) flaw_ = "its answer was removed";
      if (part && part->progress() == profile_progress::complete) flaw_.clear();
      for (std::string data; part && !(data = part->read(profile_piece::most_bytes)).empty();) {
        if (!send({.locale = locale_, .data = data})) return false;
      }
    } catch (const rt::failure& problem) {
      flaw_ = problem.what();
    }
    return flaw_.empty() || send({.locale = locale_, .flaw = flaw_});
  }

  // A stopped locale finds the order when it goes on.
  void drop() const {
    const std::optional<page_file> page = open_page_file(page_, true);
    if (page && page->is_alive && may_be_recording_) order(*page, profile_order::drop);
    ::unlink(answer_.c_str());
  }

  [[nodiscard]] int locale() const noexcept { return locale_; }

 private:
  void look(bool must_end) {
    // Before the answer is looked for, since it may come just before the end.
    const std::optional<page_file> page = open_page_file(page_, true);
    const std::optional<stored_part> part = stored_part::open(answer_);
    if (part && part->progress() != profile_progress::under_way) {
      may_be_recording_ = false;
      return settle(part->progress() == profile_progress::cut_short ? has_ended_meanwhile : "");
    }
    if (!page || !page->is_alive) return settle(part ? has_ended_meanwhile : "it has ended");
    if (!part) return ends_ ? settle("") : await_begin(*page);

    may_be_recording_ = true;
    const double now = monotonic_seconds();
    ends_ = std::min(ends_.value_or(HUGE_VAL), now + (must_end ? 0 : query_.seconds));
    if (now < *ends_) return;
    if (read_process(*page).state == run_state::suspended) return settle(is_stopped);
    if (now > *ends_ + query_.wait_seconds) return give_up();
    if (must_end) order(*page, profile_order::end);
  }

  void await_begin(const page_file& page) {
    const process known = read_process(page);
    // If it has just answered, `send_part` finds that.
    if (known.finalized) return settle("it has ended");
    if (known.state == run_state::suspended) return settle(is_stopped);
    if (monotonic_seconds() <= asked_ + query_.wait_seconds) {
      may_be_recording_ = order(page, profile_order::begin) || may_be_recording_;
    } else if (may_be_recording_) {
      give_up();
    } else {
      settle("it is starting or ending, or its Corbel cannot be profiled");
    }
  }

  bool order(const page_file& page, profile_order::verb what) const {
    const auto milliseconds = static_cast<std::uint64_t>(std::ceil(query_.seconds * 1000));
    // The masks only tell the compiler that each fits.
    const profile_order made{what & 3U, query_.id % profile_order::askers, query_.hertz & 0x3fffU,
                             milliseconds & 0x3fffffU};
    return inquire(page, rt::telemetry::inquiry::profile, std::bit_cast<std::uint64_t>(made));
  }

  void give_up() { settle(fmt::format("it did not answer in {:.3g} s", query_.wait_seconds)); }

  void settle(std::string flaw) {
    is_settled_ = true;
    flaw_ = std::move(flaw);
  }

  std::string page_;
  std::string answer_;
  int locale_;
  profile_query query_;
  double asked_ = monotonic_seconds();
  std::optional<double> ends_;  // known once it has begun
  bool may_be_recording_ = false;
  bool is_settled_ = false;
  std::string flaw_;
};

void check_range(const profile_query& query) {
  if (!(query.seconds > 0 && query.seconds <= profile_order::most_seconds)) {
    throw rt::failure(CORBEL_BAD_ARGUMENT,
                      fmt::format("a profile takes more than 0 and at most {} seconds", profile_order::most_seconds));
  }
  if (query.hertz < rt::least_profile_rate || query.hertz > rt::most_profile_rate) {
    throw rt::failure(CORBEL_BAD_ARGUMENT, fmt::format("a profile's rate is from {} to {} Hz", rt::least_profile_rate,
                                                       rt::most_profile_rate));
  }
}

std::vector<asked_locale> locales_to_profile(const job_pages& pages, const profile_query& query) {
  std::vector<asked_locale> locales;
  for (const std::string& path : pages.paths) {
    try {
      const std::optional<page_file> page = open_page_file(path);
      const int locale = page ? read_process(*page).locale : -1;
      if (locale > (locales.empty() ? -1 : locales.back().locale())) locales.emplace_back(path, locale, query);
    } catch (const rt::failure&) {
      // Ignored: a report says what is wrong with it.
    }
  }
  return locales;
}

// False if the asker no longer waits.
bool await_parts(std::vector<asked_locale>& locales, const std::function<profile_wish()>& wish) {
  for (profile_wish now = wish(); now == profile_wish::go_on || now == profile_wish::end_now; now = wish()) {
    double pause = HUGE_VAL;
    for (asked_locale& each : locales) {
      pause = std::min(pause, each.advance(now == profile_wish::end_now).value_or(HUGE_VAL));
    }
    if (pause == HUGE_VAL) return true;
    std::this_thread::sleep_for(std::chrono::duration<double>(pause));
  }
  return false;
}

}  // namespace

bool read_profile(const observer::located_job& job, const profile_query& query,
                  const std::function<profile_wish()>& wish, const std::function<bool(const profile_piece&)>& send) {
  check_range(query);
  const acting_as user(job.directory->owner());
  std::vector<asked_locale> locales = locales_to_profile(job.pages, query);
  const bool is_sent = await_parts(locales, wish) &&
                       std::ranges::all_of(locales, [&](asked_locale& each) { return each.send_part(send); });
  if (!is_sent && wish() == profile_wish::leave) return false;
  for (const asked_locale& each : locales) each.drop();
  return is_sent;
}

}  // namespace corbel::agent
