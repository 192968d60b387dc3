// Taking from jemalloc within the limit, and what to try before giving up.
#include "rt/mem/supply.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <string>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/text.hpp"
#include "rt/mem/arena.hpp"
#include "rt/mem/ledger.hpp"
#include "rt/mem/reclaim.hpp"
#include "rt/mem/red_zone.hpp"
#include "rt/mem/segment.hpp"
#include "rt/mem/thread_cache.hpp"
#include "rt/telemetry/page.hpp"

namespace corbel::rt::mem {
namespace {

constexpr std::size_t smallest_page = 4096;

constexpr std::size_t sites_named = 3;

bool reserve(ledger::amount wanted, client asker) noexcept {
  if (asker == client::runtime) return ledger::reserve(wanted, ledger::unlimited);
  if (ledger::reserve(wanted)) return true;
  drain_all();
  // Other threads' stacks are free memory too. They cannot be reached, so they are let off instead.
  return ledger::reserve(wanted, amount_in_stacks().charge);
}

supplied take_one(std::size_t bytes, std::size_t alignment, bool zeroed, client asker) noexcept {
  const ledger::amount wanted = ledger::of_direct(bytes, alignment);
  drain_before_growth(wanted.bytes);
  if (!reserve(wanted, asker)) return {nullptr, true};
  void* block = arena::take(bytes, alignment, zeroed);
  if (block == nullptr) {
    // Out of address space, most likely. jemalloc joins free ranges only once all are in the same state.
    drain_all();
    ledger::purge();
    block = arena::take(bytes, alignment, zeroed);
  }
  if (block == nullptr) {
    ledger::cancel(wanted);
  } else {
    ledger::confirm();
  }
  return {block, false};
}

std::string list_largest(std::span<const telemetry::leak> sites) {
  std::string text = sites.empty() ? "" : "  The largest live sites:\n";
  for (const telemetry::leak& site : sites.first(std::min(sites.size(), sites_named))) {
    text += fmt::format("    {} in {} at {}:{}", format_size(site.bytes), format_count(site.blocks, "block"),
                        printable(site.file), site.line);
    text += site.name.empty() ? "\n" : fmt::format(" \"{}\"\n", printable(site.name));
  }
  return text;
}

}  // namespace

bool is_cached(block_shape shape) noexcept {
  if (shape.bytes > max_cached_bytes || sanitizer::has_asan()) return false;
  const std::size_t rounded = class_bytes(class_of(shape.bytes));
  return rounded % shape.alignment == 0 && shape.alignment <= (rounded < arena::first_large_bytes ? smallest_page : 64);
}

supplied take_cached(std::size_t size_class, client asker) noexcept {
  if (thread_cache* const cache = thread_cache::attach()) {
    void* block = nullptr;
    if (my_stacks.pop(size_class, block)) return {block};
    if ((cache->restock(size_class) || cache->fill(size_class)) && my_stacks.pop(size_class, block)) return {block};
  }
  return take_one(class_bytes(size_class), granule, false, asker);
}

void give_cached(void* block, std::size_t size_class) noexcept {
  thread_cache* const cache = thread_cache::attach();
  if (cache == nullptr) {
    arena::give(block);
    ledger::release(ledger::of_blocks(size_class, 1));
  } else if (!my_stacks.push(size_class, block)) {
    cache->spill(size_class);
    my_stacks.push(size_class, block);
  }
}

supplied take_direct(block_shape shape, bool zeroed, client asker) noexcept {
  if (shape.bytes >= impossible_bytes || shape.alignment >= impossible_bytes) {
    return {nullptr, shape.bytes > ledger::limit()};
  }
  const padded_block padded(shape);
  supplied result = take_one(padded.bytes, padded.alignment, zeroed, asker);
  if (result.block != nullptr && sanitizer::has_asan()) {
    result.block = static_cast<std::byte*>(result.block) + padded.before;
    poison_margins(result.block, shape);
  }
  return result;
}

void give_direct(void* block, block_shape shape) noexcept {
  if (sanitizer::has_asan()) return quarantine(block, shape);
  const padded_block padded(shape);
  arena::give(block);
  ledger::release(ledger::of_direct(padded.bytes, padded.alignment));
}

bool resize_direct(void* block, block_shape from, block_shape to) noexcept {
  // Under AddressSanitizer a block always moves, so that a use of the old address is caught.
  if (sanitizer::has_asan() || std::min(from.bytes, to.bytes) <= max_cached_bytes || to.bytes >= impossible_bytes) {
    return false;
  }
  const ledger::amount before = ledger::of_direct(from.bytes, from.alignment);
  const ledger::amount after = ledger::of_direct(to.bytes, to.alignment);
  if (after.bytes <= before.bytes) {
    if (!arena::resize_in_place(block, to.bytes)) return false;
    ledger::release({before.bytes - after.bytes, before.charge - after.charge});
    return true;
  }
  const ledger::amount more{after.bytes - before.bytes, after.charge - before.charge};
  if (!reserve(more, client::program)) return false;
  if (!arena::resize_in_place(block, to.bytes)) {
    ledger::cancel(more);
    return false;
  }
  ledger::confirm();
  return true;
}

corbel_status refuse(block_shape shape, telemetry::site_id site, bool over_limit) noexcept {
  return guarded([&] {
    // A small block may be refused for its alignment alone.
    const std::string aligned = shape.alignment > std::max(shape.bytes, page_bytes())
                                    ? fmt::format(", aligned to {},", format_size(shape.alignment))
                                    : "";
    const std::string request =
        fmt::format("{}{} at {}", format_size(shape.bytes), aligned, telemetry::describe_site(site));
    const std::string limit = ledger::limit() == ledger::unlimited ? "none" : format_size(ledger::limit());
    const std::string cause = over_limit
                                  ? fmt::format("allocating {} would pass the memory limit of {}", request, limit)
                                  : fmt::format("the system refused {} (the memory limit is {})", request, limit);
    std::vector<telemetry::leak> live = telemetry::snapshot().leaks;
    std::erase_if(live, [](const telemetry::leak& row) { return row.kind == "gpu"; });
    return fail(CORBEL_NO_MEMORY,
                fmt::format("out of memory on locale {}: {}\n  {} is in use, with rounding and bookkeeping.\n{}  {}",
                            process.locale, cause, format_size(ledger::charged()), list_largest(live),
                            over_limit ? "Free memory, use more locales, or raise --memory-limit."
                                       : "Free memory, or raise the limit that ulimit -v shows."));
  });
}

}  // namespace corbel::rt::mem
