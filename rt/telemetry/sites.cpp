// The table of sites: an array by id, and an open-addressed index by hash. Both only gain entries.
#include "rt/telemetry/sites.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <memory>
#include <new>

#include "rt/base/bytes.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/page_log.hpp"

namespace corbel::rt::telemetry {
namespace {

// The file's length goes in, so that ("ab", "c") and ("a", "bc") differ.
constexpr site_record make_record(std::string_view file, std::uint32_t line, std::string_view name,
                                  site_kind kind = site_kind::block) noexcept {
  const std::uint64_t numbers = std::uint64_t{file.size()} << 32U | line;
  return {file, line, name,
          hash_bytes(name, (hash_bytes(file) ^ numbers) * 0x9e3779b97f4a7c15) + static_cast<std::uint64_t>(kind), kind};
}

constexpr std::array fixed_sites{make_record("(unknown)", 0, ""), make_record("(other sites)", 0, "(other sites)")};

// Written under `page_mutex`, the record before its slot. Release and acquire on both: whoever finds an id sees its
// record, and counts to it only after its text is on the page. The index is never more than half full; 0 is empty.
constinit std::array<std::atomic<const site_record*>, max_sites> records{};
constinit std::array<std::atomic<site_id>, 2 * max_sites> by_hash{};
constinit std::atomic<std::size_t> sites_made{fixed_sites.size()};

// What each site last became under another kind or name. A small array needs both, and hashing would double its cost.
constinit std::array<std::atomic<site_id>, max_sites> latest_of_kind{};
constinit std::array<std::atomic<site_id>, max_sites> latest_named{};

struct probe {
  std::optional<site_id> found;
  std::size_t empty_slot = 0;
};

template <class Matches>
probe look_up(std::uint64_t hash, Matches matches) noexcept {
  for (std::size_t slot = (hash ^ hash >> 32U) % by_hash.size();; slot = (slot + 1) % by_hash.size()) {
    const site_id id = by_hash[slot].load(std::memory_order_acquire);
    if (id != 0) {
      if (const site_record& known = site_of(id); known.hash == hash && matches(known)) return {id};
      continue;
    }
    for (const site_id fixed : {unknown_site, other_sites}) {
      if (fixed_sites[fixed].hash == hash && matches(fixed_sites[fixed])) return {fixed};
    }
    return {std::nullopt, slot};
  }
}

// The record and its text are one block.
const site_record* copy_for_good(const site_record& from) noexcept {
  void* const block = ::operator new(sizeof from + from.file.size() + from.name.size() + 2, std::nothrow);
  if (block == nullptr) return nullptr;
  char* next = static_cast<char*>(block) + sizeof from;
  const auto keep = [&](std::string_view text) {
    const std::string_view kept(next, text.copy(next, text.size()));
    next += text.size();
    *next++ = '\0';
    return kept;
  };
  return new (block) site_record{keep(from.file), from.line, keep(from.name), from.hash, from.kind};
}

// A name is a few letters, for which strlen and memcmp would each cost more than this.
bool is_same_text(std::string_view known, const char* text) noexcept {
  for (const char letter : known) {
    if (*text == '\0' || *text++ != letter) return false;
  }
  return *text == '\0';
}

[[gnu::noinline]] corbel_site look_up_named(site_id site, const char* name) noexcept {
  const site_record& place = site_of(site);
  const site_id found = intern_site(place.file, place.line, name);
  latest_named[site].store(found, std::memory_order_release);
  return handle_of(found);
}

corbel_site site_named(site_id site, const char* name) noexcept {
  const site_id known = latest_named[site].load(std::memory_order_acquire);
  const bool is_known = known != unknown_site && is_same_text(site_of(known).name, name);
  return is_known ? handle_of(known) : look_up_named(site, name);
}

// A text as the page has it. One that is cut ends in a mark.
struct shown_text {
  explicit shown_text(std::string_view whole) noexcept
      : mark(whole.size() > format::max_text ? "..." : ""), start(whole.substr(0, format::max_text - mark.size())) {}
  [[nodiscard]] std::size_t size() const noexcept { return start.size() + mark.size(); }

  std::string_view mark;
  std::string_view start;
};

void publish(site_id id, const site_record& site) noexcept {
  const shown_text file(site.file);
  const shown_text name(site.name);
  const format::record prefix{.bytes = 0,
                              .kind = format::record_kind::site,
                              .holds = site.kind,
                              .first = id,
                              .line = site.line,
                              .file_bytes = static_cast<std::uint32_t>(file.size()),
                              .name_bytes = static_cast<std::uint32_t>(name.size())};
  if (append_record(prefix, file.size() + name.size(), {file.start, file.mark, name.start, name.mark}) == nullptr) {
    note_lost_count();
  }
}

}  // namespace

site_id intern_site(std::string_view file, std::uint32_t line, std::string_view name, site_kind kind) noexcept {
  const site_record wanted = make_record(file, line, name, kind);
  const auto equal = [&](const site_record& known) {
    return known.line == line && known.file == file && known.name == name && known.kind == kind;
  };
  // Acquire, before the look: if the table was full then, the look sees all of it, and a miss needs no lock.
  const bool full = sites_made.load(std::memory_order_acquire) == max_sites;
  if (const probe first = look_up(wanted.hash, equal); first.found) return *first.found;
  if (full) return other_sites;

  const std::lock_guard lock(page_mutex());
  const probe second = look_up(wanted.hash, equal);
  if (second.found) return *second.found;
  const std::size_t count = sites_made.load(std::memory_order_relaxed);  // relaxed: written under the lock
  const site_record* const kept = count < max_sites ? copy_for_good(wanted) : nullptr;
  if (kept == nullptr) return other_sites;
  const auto id = static_cast<site_id>(count);
  if (log_header() != nullptr) publish(id, *kept);
  sanitizer::release(kept);
  records[id].store(kept, std::memory_order_release);
  by_hash[second.empty_slot].store(id, std::memory_order_release);
  sites_made.store(count + 1, std::memory_order_release);
  return id;
}

// Acquire: as in `intern_site`.
std::size_t site_count() noexcept { return sites_made.load(std::memory_order_acquire); }

site_id site_of_kind(site_id site, site_kind kind) noexcept {
  // Acquire and release, here and in `site_named`: as for `by_hash`.
  const site_id known = latest_of_kind[site].load(std::memory_order_acquire);
  if (known != unknown_site && site_of(known).kind == kind) return known;
  const site_record& plain = site_of(site);
  const site_id found = intern_site(plain.file, plain.line, plain.name, kind);
  latest_of_kind[site].store(found, std::memory_order_release);
  return found;
}

const site_record& site_of(site_id id) noexcept {
  if (const site_record* known = records[id].load(std::memory_order_acquire)) {
    sanitizer::acquire(known);
    return *known;
  }
  return fixed_sites[id == other_sites ? other_sites : unknown_site];
}

std::optional<site_id> find_site(std::uint64_t hash) noexcept {
  return look_up(hash, [](const site_record&) { return true; }).found;
}

std::string describe_site(site_id id) {
  const site_record& site = site_of(id);
  return site.line == 0 ? printable(site.file) : fmt::format("{}:{}", printable(site.file), site.line);
}

void publish_earlier_sites() noexcept {
  const std::size_t count = sites_made.load(std::memory_order_relaxed);  // relaxed: written under the lock
  for (std::size_t id = 0; id < count; ++id) publish(static_cast<site_id>(id), site_of(static_cast<site_id>(id)));
}

}  // namespace corbel::rt::telemetry

namespace telemetry = corbel::rt::telemetry;

corbel_site corbel_site_at(const char* file, uint32_t line, const char* name) noexcept {
  const std::string_view place = file != nullptr ? file : telemetry::site_of(telemetry::unknown_site).file;
  return telemetry::handle_of(telemetry::intern_site(place, line, name != nullptr ? name : ""));
}

corbel_site corbel_site_named(corbel_site site, const char* name) noexcept {
  return telemetry::site_named(telemetry::id_of(site), name != nullptr ? name : "");
}
