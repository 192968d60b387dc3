// No inquiry is lost. An asker writes its word and then the bell. The inspector reads the bell and then takes the
// words, and sleeps only while the bell is unchanged.
#include "rt/telemetry/inspector.hpp"

#include <atomic>
#include <mutex>
#include <thread>

#include "rt/base/bytes.hpp"
#include "rt/base/log.hpp"
#include "rt/base/thread.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/page.hpp"
#include "rt/telemetry/page_log.hpp"
#include "rt/telemetry/side_file.hpp"

namespace corbel::rt::telemetry {
namespace {

static_assert(answer_suffixes.size() <= std::tuple_size_v<decltype(format::header::inquiries)>);

constinit std::array<answerer, answer_suffixes.size()> answerers{};
constinit std::array<inquiry_taker, answer_suffixes.size()> takers{};
// Not an object with a destructor, since the process may exit without `stop_inspector`.
constinit std::thread* inspector = nullptr;
constinit std::atomic<bool> inspector_must_stop{false};
constinit std::mutex answering;

std::atomic<std::uint32_t>& bell_of(format::header& header) noexcept {
  return reinterpret_cast<std::atomic<std::uint32_t>&>(header.bell);
}

void take_inquiry(inquiry what, std::uint64_t argument) noexcept {
  const inquiry_taker taker = takers[static_cast<std::size_t>(what)];
  if (taker == nullptr) return answer_unasked(what, argument);
  try {
    taker(argument);
  } catch (const std::exception&) {
    // Ignored, as when an answerer throws.
  }
}

void serve_inquiries(format::header& header) noexcept {
  // All of it is sequentially consistent, for the order that the top of this file states.
  for (std::uint32_t rung = bell_of(header); !inspector_must_stop; rung = bell_of(header)) {
    for (std::size_t kind = 0; kind < answerers.size(); ++kind) {
      if (const std::uint64_t argument = std::atomic_ref(header.inquiries[kind]).exchange(0); argument != 0) {
        take_inquiry(static_cast<inquiry>(kind), argument);
      }
    }
    futex_wait(bell_of(header), rung, never, futex_scope::host);
  }
}

}  // namespace

void answer_by(inquiry what, answerer how) noexcept { answerers[static_cast<std::size_t>(what)] = how; }

void hand_over(inquiry what, inquiry_taker to) noexcept { takers[static_cast<std::size_t>(what)] = to; }

bool store_answer(const std::string& path, const answer_header& header, std::string_view bytes) {
  return store_side_file(path, {bytes_of(header), bytes});
}

void answer_unasked(inquiry what, std::uint64_t argument) noexcept {
  const answerer how = answerers[static_cast<std::size_t>(what)];
  if (how == nullptr || page_path().empty()) return;
  try {
    const std::lock_guard hold(answering);
    const answer_header header{.begun = wall_time()};
    store_answer(answer_path(page_path(), what), header, how(argument));
  } catch (const std::exception&) {
    // Ignored, since the job must not suffer for it. Whoever asked says that no answer came.
  }
}

void start_inspector() noexcept {
  format::header* const header = log_header();
  if (header == nullptr || page_path().empty()) return;
  try {
    inspector = new std::thread(start_thread("corbel-inspect", [header] { serve_inquiries(*header); }));
  } catch (const std::exception&) {
    return log_debug("no thread could be started to answer `corbel tasks`");
  }
  std::uint32_t taken = 0;
  for (std::size_t kind = 0; kind < answerers.size(); ++kind) {
    if (answerers[kind] != nullptr || takers[kind] != nullptr) taken |= 1U << kind;
  }
  // Relaxed: the word stands alone.
  std::atomic_ref(header->takes_inquiries).store(taken, std::memory_order_relaxed);
}

void stop_inspector() noexcept {
  if (inspector == nullptr) return;
  format::header& header = *log_header();
  std::atomic_ref(header.takes_inquiries).store(0, std::memory_order_relaxed);  // as above
  inspector_must_stop = true;
  ++bell_of(header);
  futex_wake(bell_of(header), futex_scope::host);
  inspector->join();
  delete std::exchange(inspector, nullptr);
  try {
    for (std::size_t kind = 0; kind < answerers.size(); ++kind) {
      ::unlink(answer_path(page_path(), static_cast<inquiry>(kind)).c_str());
    }
  } catch (const std::bad_alloc&) {
    // Nothing is lost: they go with the page.
  }
}

bool is_inspector_stopping() noexcept { return inspector_must_stop; }

}  // namespace corbel::rt::telemetry
