// The page's counters show these blocks to other processes. Inside this one the register alone speaks for them, since
// the heap's trackers know neither their age nor their stacks.
#include "rt/gpu/live_blocks.hpp"

#include <map>
#include <mutex>
#include <tuple>
#include <unordered_map>

#include "rt/base/process.hpp"
#include "rt/leakcheck/tracing/origin.hpp"
#include "rt/leakcheck/tracing/rows.hpp"
#include "rt/leakcheck/tracker.hpp"
#include "rt/telemetry/counters.hpp"

namespace corbel::rt::gpu {
namespace {

class block_register final : public leakcheck::tracker {
 public:
  void stand_before(tracker& heaps) noexcept { heaps_ = &heaps; }

  void add(const block& made, block_terms terms) {
    record fresh{terms, made.bytes, telemetry::site_of_kind(made.site, telemetry::site_kind::gpu)};
    if (fresh.is_counted() && telemetry::records_stacks) fresh.stack = leakcheck::current_stack();
    const std::lock_guard hold(mutex_);
    fresh.marks_before = heap_marks_.size();
    live_.emplace(&made, fresh);
    if (fresh.is_counted()) telemetry::count_allocation(fresh.site, fresh.bytes);
  }

  std::optional<block_terms> remove(const block* address) noexcept {
    const std::lock_guard hold(mutex_);
    const auto found = live_.find(address);
    if (found == live_.end()) return std::nullopt;
    const record old = found->second;
    live_.erase(found);
    if (old.is_counted()) telemetry::count_free(old.counted_site(), old.bytes);
    return old.terms;
  }

  moment mark() override {
    const moment of_heap = heaps_->mark();
    const std::lock_guard hold(mutex_);
    heap_marks_.push_back(of_heap);
    return heap_marks_.size();
  }

  std::vector<telemetry::leak> live_since(moment since) override {
    moment of_heap = process_start;
    std::map<std::tuple<site_id, telemetry::stack_id, bool>, telemetry::format::tally> sums;
    {
      const std::lock_guard hold(mutex_);
      if (since != process_start) of_heap = heap_marks_.at(since - 1);
      for (const auto& [address, each] : live_) {
        if (!each.is_counted() || each.marks_before < since) continue;
        telemetry::format::tally& sum = sums[{each.site, each.stack, each.is_kept}];
        ++sum.count;
        sum.bytes += each.bytes;
      }
    }
    constexpr std::string_view kind = name_of(telemetry::site_kind::gpu);
    std::vector<telemetry::leak> rows = heaps_->live_since(of_heap);
    std::erase_if(rows, [&](const telemetry::leak& row) { return row.kind == kind; });
    for (const auto& [key, sum] : sums) {
      const auto [site, stack, is_kept] = key;
      const telemetry::site_record& place = telemetry::site_of(site);
      telemetry::leak row{std::string(place.file), place.line,       std::string(place.name), sum.count, sum.bytes,
                          {process.locale},        std::string(kind)};
      if (is_kept) row.reach = telemetry::reachability::kept;
      if (stack != 0) row.stack = leakcheck::frames_of_stack(stack);
      rows.push_back(std::move(row));
    }
    return rows;
  }

  bool keep(const void* address) override {
    {
      const std::lock_guard hold(mutex_);
      if (const auto found = live_.find(address); found != live_.end()) {
        record& kept = found->second;
        if (!kept.is_counted()) return true;
        telemetry::count_free(kept.counted_site(), kept.bytes);
        kept.is_kept = true;
        telemetry::count_allocation(kept.counted_site(), kept.bytes);
        return true;
      }
    }
    return heaps_->keep(address);
  }

 private:
  struct record {
    block_terms terms;
    std::size_t bytes;
    site_id site;
    bool is_kept = false;
    telemetry::stack_id stack = 0;
    moment marks_before = 0;

    [[nodiscard]] bool is_counted() const noexcept { return terms.use != block_use::runtimes; }
    [[nodiscard]] site_id counted_site() const {
      if (!is_kept) return site;
      const telemetry::site_record& place = telemetry::site_of(site);
      return telemetry::intern_site(place.file, place.line, std::string(telemetry::kept_prefix).append(place.name),
                                    place.kind);
    }
  };

  tracker* heaps_ = nullptr;
  std::mutex mutex_;
  std::unordered_map<const void*, record> live_;
  std::vector<moment> heap_marks_;  // this tracker's moment n is the heap's at n - 1
};

// Never destroyed, since the program may free blocks during exit.
block_register& the_register = *new block_register;

}  // namespace

void track_live_blocks() {
  the_register.stand_before(*leakcheck::tracker_in_use());
  leakcheck::use_tracker(the_register);
}

void register_block(const block& made, block_terms terms) { the_register.add(made, terms); }

std::optional<block_terms> unregister_block(const block* address) noexcept { return the_register.remove(address); }

}  // namespace corbel::rt::gpu
