// Noting the blocks that are older than a mark, and moving a kept block to its site's twin.
#include "rt/mem/site_tracker.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <tuple>
#include <unordered_map>

#include "rt/mem/side_table.hpp"
#include "rt/telemetry/counters.hpp"
#include "rt/telemetry/page.hpp"

namespace corbel::rt::mem {
namespace {

// Other threads write their own blocks' entries meanwhile, with plain stores of one word. If a free overlaps the
// exchange, it either makes that fail or overwrites its result, and the note is stale in both cases. So the race is
// harmless, and is hidden from ThreadSanitizer.
[[gnu::no_sanitize_thread, gnu::noinline]] std::uint32_t peek_word(const block_entry* entry) noexcept {
  return *reinterpret_cast<const volatile std::uint32_t*>(entry);
}
[[gnu::no_sanitize_thread, gnu::noinline]] bool exchange_word(block_entry* entry, std::uint32_t from,
                                                              std::uint32_t to) noexcept {
  return __sync_bool_compare_and_swap(reinterpret_cast<std::uint32_t*>(entry), from, to);
}
[[gnu::no_sanitize_thread, gnu::noinline]] std::size_t first_live(const block_entry* table, std::size_t at,
                                                                  std::size_t end) noexcept {
  const auto* const words = reinterpret_cast<const volatile std::uint32_t*>(table);
  while (at < end && (words[at] & 0xffffU) == 0) ++at;
  return at;
}

block_entry peek(const block_entry* entry) noexcept { return std::bit_cast<block_entry>(peek_word(entry)); }

std::size_t bytes_at(const block_entry* entry, block_entry found) noexcept {
  std::array<block_entry, min_direct_bytes / granule> copy{found};
  for (std::size_t at = 1; found.is_direct() && at < copy.size(); ++at) copy.at(at) = peek(entry + at);
  return shape_of(copy.data()).bytes;
}

class noting_tracker final : public leakcheck::tracker {
 public:
  moment mark() override {
    std::uint64_t live = 0;
    for (const telemetry::leak& row : telemetry::snapshot().leaks) live += row.kind == "gpu" ? 0 : row.blocks;
    const std::lock_guard lock(mutex_);
    ++now_;
    drop_stale_notes();
    // Most of a table was never touched. The rest is in memory, unless the system has swapped it out.
    if (notes_.size() < live) note_all(true);
    if (notes_.size() < live) note_all(false);
    return now_;
  }

  std::vector<telemetry::leak> live_since(moment since) override {
    std::vector<telemetry::leak> rows = telemetry::snapshot().leaks;
    const older_blocks older = noted_by(since);
    for (telemetry::leak& row : rows) {
      const auto found = older.find({row.file, row.line, row.name, row.kind});
      if (found == older.end() || !is_leak(row.reach)) continue;
      row.blocks -= std::min(row.blocks, found->second.count);
      row.bytes -= std::min(row.bytes, found->second.bytes);
    }
    std::erase_if(rows, [](const telemetry::leak& row) { return row.blocks == 0; });
    return rows;
  }

  // The counters then show it as kept, also to a reader of the page after a crash.
  bool keep(const void* block) override {
    block_entry* entry = nullptr;
    if (!find_entry(block, entry) || !entry->is_live()) return false;
    const block_shape shape = shape_of(entry);
    const telemetry::site_record& site = telemetry::site_of(entry->site());
    if (site.name.starts_with(telemetry::kept_prefix)) return true;
    const telemetry::site_id twin =
        telemetry::intern_site(site.file, site.line, std::string(telemetry::kept_prefix).append(site.name), site.kind);
    telemetry::count_free(entry->site(), shape.bytes);
    telemetry::count_allocation(twin, shape.bytes);
    *entry =
        entry->is_direct() ? block_entry::direct(twin) : block_entry::cached(twin, shape.bytes, class_of(shape.bytes));
    return true;
  }

  std::size_t bytes_of(const block_entry* entry) noexcept {
    const std::lock_guard lock(mutex_);
    return notes_.find(entry)->second.bytes;
  }

 private:
  struct note {
    moment made;
    std::size_t bytes;
  };
  using older_blocks = std::map<std::tuple<std::string_view, std::uint32_t, std::string_view, std::string_view>,
                                telemetry::format::tally>;

  void drop_stale_notes() {
    std::erase_if(notes_, [](const auto& each) { return !peek(each.first).is_noted(); });
  }

  older_blocks noted_by(moment last) {
    older_blocks sums;
    const std::lock_guard lock(mutex_);
    for (const auto& [entry, noted] : notes_) {
      const block_entry found = peek(entry);
      if (noted.made > last || !found.is_noted()) continue;
      const telemetry::site_record& site = telemetry::site_of(found.site());
      constexpr std::size_t shown = telemetry::format::max_text;
      telemetry::format::tally& sum =
          sums[{site.file.substr(0, shown), site.line, site.name.substr(0, shown), name_of(site.kind)}];
      ++sum.count;
      sum.bytes += noted.bytes;
    }
    return sums;
  }

  void note_all(bool resident_only) {
    const std::size_t per_page = page_bytes() / sizeof(block_entry);
    for (std::uint32_t id = 1; const segment* const each = segment_by_id(id); ++id) {
      block_entry* const table = entry_of(each->base);
      const std::size_t entries = each->bytes / granule;
      std::vector<unsigned char> resident((entries + per_page - 1) / per_page);
      const bool selects = resident_only && ::mincore(table, entries * sizeof(block_entry), resident.data()) == 0;
      for (std::size_t page = 0; page < resident.size(); ++page) {
        if (selects && (resident[page] & 1U) == 0) continue;
        const std::size_t end = std::min(entries, (page + 1) * per_page);
        for (std::size_t at = page * per_page; (at = first_live(table, at, end)) < end; ++at) note_one(table + at);
      }
    }
  }

  // The note comes first, since the block's holder may ask for it as soon as the entry says so.
  void note_one(block_entry* entry) {
    const block_entry found = peek(entry);
    if (!found.is_live() || found.is_noted()) return;
    notes_.insert_or_assign(entry, note{now_, bytes_at(entry, found)});
    if (!exchange_word(entry, std::bit_cast<std::uint32_t>(found), std::bit_cast<std::uint32_t>(found.noted()))) {
      notes_.erase(entry);
    }
  }

  // Each noted entry has a note. A note whose entry is not noted is stale.
  std::mutex mutex_;
  std::unordered_map<const block_entry*, note> notes_;
  moment now_ = process_start;
};

// Never destroyed, since the program may free blocks during exit. Made at load: see sanitizer.hpp.
noting_tracker* const the_site_tracker = new (std::nothrow) noting_tracker;

}  // namespace

leakcheck::tracker& site_tracker() noexcept { return *the_site_tracker; }

std::size_t bytes_of_noted(const block_entry* entry) noexcept { return the_site_tracker->bytes_of(entry); }

}  // namespace corbel::rt::mem
