// The life of this locale's page.
#include "rt/telemetry/page.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/page_log.hpp"
#include "rt/telemetry/page_parser.hpp"
#include "rt/telemetry/page_reader.hpp"
#include "rt/telemetry/run_dir.hpp"
#include "rt/telemetry/sites.hpp"
#include "rt/telemetry/worker_gauges.hpp"

namespace corbel::rt::telemetry {
namespace {

// Never destroyed: other threads may use it while the process exits.
std::string& own_path = *new std::string;

// Relaxed: each of the header's changing words stands alone.
void store(std::uint64_t& word, std::uint64_t value) noexcept {
  std::atomic_ref(word).store(value, std::memory_order_relaxed);
}

format::header make_header(const boot::identity& who, int workers) {
  format::header made{};
  made.magic = format::magic;
  made.version = format::version;
  made.bytes = sizeof made;
  who.job.copy(made.job.data(), made.job.size());
  made.locale = static_cast<std::uint32_t>(who.locale);
  made.locales = static_cast<std::uint32_t>(who.locales);
  made.pid = static_cast<std::uint32_t>(::getpid());
  made.workers = static_cast<std::uint32_t>(workers);
  made.started = wall_time();
  made.state = static_cast<std::uint64_t>(format::page_state::running);

  std::string command = read_file("/proc/self/cmdline").value_or("");
  if (!command.empty() && command.back() == '\0') command.pop_back();
  std::ranges::replace(command, '\0', ' ');
  if (command.size() > made.command.size()) command.replace(made.command.size() - 3, std::string::npos, "...");
  command.copy(made.command.data(), made.command.size());
  return made;
}

unique_fd create_locked(const std::string& path) {
  unique_fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  // If the program was started with a standard stream closed, its output must not land in the page.
  if (file && file.get() <= STDERR_FILENO) file.reset(::fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!file || !mark_alive(file.get())) throw_errno("cannot write " + path);
  return file;
}

bool start(unique_fd file, const format::header& header) {
  const std::lock_guard lock(page_mutex());
  const bool in_file = start_log(std::move(file), header);
  publish_earlier_sites();
  return in_file;
}

// The page gets its name only when it is whole and locked, so no reader takes it for corrupt and no sweep for dead.
void start_in_file(const boot::identity& who, const format::header& header) {
  const std::string path = own_page_path(run_directory(), who.job, who.locale);
  const std::string draft = path + std::string(draft_suffix);
  try {
    if (!start(create_locked(draft), header) || ::rename(draft.c_str(), path.c_str()) != 0) {
      throw_errno("cannot write " + path);
    }
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  own_path = path;
}

// By words, since `copy_log` may be reading them.
template <std::size_t Bytes>
void store_text(std::array<char, Bytes>& field, std::string_view text) noexcept {
  std::array<std::uint64_t, Bytes / sizeof(std::uint64_t)> words{};
  text.copy(reinterpret_cast<char*>(words.data()), Bytes);
  for (std::size_t at = 0; at < words.size(); ++at)
    store(reinterpret_cast<std::uint64_t*>(field.data())[at], words[at]);
}

// Safe in a signal handler.
void end_as(format::page_state how, std::string_view cause = {}) noexcept {
  static constinit std::atomic<bool> has_ended{false};
  format::header* const header = log_header();
  // Relaxed: it only picks the one caller that writes.
  if (header == nullptr || has_ended.exchange(true, std::memory_order_relaxed)) return;
  store_text(header->cause, cause);
  store(header->ended, wall_time());
  // Release: a reader that sees the state sees the rest.
  std::atomic_ref(header->state).store(static_cast<std::uint64_t>(how), std::memory_order_release);
}

}  // namespace

void open_page(const boot::identity& who, int workers) {
  if (log_header() != nullptr) throw failure(CORBEL_BAD_STATE, "the telemetry page is already open");
  const format::header header = make_header(who, workers);
  if (who.locale == 0) tidy_run_directory();
  keep_last_words_by(note_last_error);
  try {
    start_in_file(who, header);
  } catch (const failure& problem) {
    if (log_header() == nullptr) start({}, header);
    // The other locales most likely have the same to say.
    (who.locale == 0 ? log_warning : log_debug)(
        fmt::format("{}\n  The job runs and reports as usual, but `corbel ps` will not see it.{}{}", problem.what(),
                    advice_on_run_directory(), advice_on_limits()));
  }
}

const std::string& page_path() noexcept { return own_path; }

void close_page() noexcept { end_as(format::page_state::finalized); }

void note_loss(std::string_view cause) noexcept { end_as(format::page_state::followed, cause); }

void note_exit(int status) noexcept {
  if (format::header* const header = log_header()) store(header->exit_status, format::status_word(status));
  end_as(format::page_state::exited);
}

void note_crash(int signal) noexcept {
  if (format::header* const header = log_header()) store(header->signal, static_cast<std::uint64_t>(signal));
  end_as(format::page_state::crashed);
}

void note_last_error(std::string_view message) noexcept {
  static constinit std::atomic<bool> is_being_written{false};
  format::header* const header = log_header();
  // Acquire and release: one message's words all come after another's.
  if (header == nullptr || is_being_written.exchange(true, std::memory_order_acquire)) return;
  decltype(header->last_error) line{};
  const std::string_view what = message.substr(0, message.find('\n'));
  std::size_t size = what.copy(line.data(), line.size());
  // A second line says where, unless it is a sentence, which is the remedy, or the heading of a table.
  const std::string_view rest = trimmed(message.substr(what.size()));
  const std::string_view second = rest.substr(0, rest.find('\n'));
  if (!second.empty() && second.front() >= 'a' && second.front() <= 'z' && second.find("  ") == second.npos) {
    for (const std::string_view part : {std::string_view("; "), second}) {
      size += part.copy(line.data() + size, line.size() - size);
    }
  }
  store_text(header->last_error, {line.data(), size});
  is_being_written.store(false, std::memory_order_release);
}

void worker_gauges::publish(int worker) noexcept {
  const format::record prefix{
      .bytes = 0, .kind = format::record_kind::worker, .first = static_cast<std::uint32_t>(worker), .rows = 1};
  const std::lock_guard lock(page_mutex());
  if (std::byte* const body = append_record(prefix, sizeof *row_)) row_ = reinterpret_cast<format::worker_row*>(body);
}

void detach_page() noexcept { detach_log(); }

void publish_memory(const memory_gauges& gauges) noexcept {
  format::header* const header = log_header();
  if (header == nullptr) return;
  store(header->peak, gauges.peak);
  store(header->retained, gauges.retained);
  store(header->limit, gauges.limit);
}

report snapshot() {
  const std::string page = copy_log();
  return page.empty() ? report{} : parse_page(page, resident_bytes(::getpid()));
}

}  // namespace corbel::rt::telemetry
