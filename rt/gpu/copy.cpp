// Checking, counting and starting copies.
#include "rt/gpu/copy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/sized_struct.hpp"
#include "rt/base/text.hpp"
#include "rt/gpu/copy_plan.hpp"
#include "rt/gpu/wait.hpp"
#include "rt/telemetry/counters.hpp"
#include "rt/telemetry/transfer_note.hpp"

namespace corbel::rt::gpu {
namespace {

using telemetry::operation;

// The most that a copy between two GPUs holds on the host at once.
constexpr std::size_t relay_bytes = std::size_t{16} << 20U;

[[noreturn]] void refuse_copy(site_id site, std::string_view why, corbel_status status = CORBEL_BAD_ARGUMENT) {
  throw failure(status, fmt::format("cannot make the GPU copy at {}: {}", telemetry::describe_site(site), why));
}

bool is_on(const corbel_gpu_place& end, const stream& on) noexcept {
  return end.block != nullptr && &end.block->owner == &on.owner;
}

void check_end(const corbel_gpu_place& end, std::uint64_t reach, std::string_view which, site_id site) {
  if (end.block == nullptr) {
    if (end.host == nullptr) refuse_copy(site, fmt::format("its {} is null", which));
    if (end.offset > PTRDIFF_MAX - reach) refuse_copy(site, "an offset exceeds PTRDIFF_MAX bytes");
  } else if (end.offset > end.block->bytes || reach > end.block->bytes - end.offset) {
    refuse_copy(site,
                fmt::format("its {} spans {} from offset {}, beyond the {} of the block from {}", which,
                            format_count(reach, "byte"), format_count(end.offset),
                            format_count(end.block->bytes, "byte"), telemetry::describe_site(end.block->site)),
                CORBEL_OUT_OF_RANGE);
  }
}

// Nothing if there is nothing to copy.
std::optional<comm::section> checked_layout(const stream& on, const corbel_gpu_copy_layout& what, site_id site) {
  if (!is_understood(&what)) refuse_copy(site, std::string("its corbel_gpu_copy_layout ") + not_understood);
  if (!is_on(what.target, on) && !is_on(what.source, on)) {
    refuse_copy(site, fmt::format("neither end is a block of GPU {}, whose stream it was given", on.owner.number));
  }
  if (what.rank < 0 || what.rank > CORBEL_MAX_DIMENSIONS) {
    refuse_copy(site, fmt::format("its rank is {}, not 0 to {}", what.rank, int{CORBEL_MAX_DIMENSIONS}));
  }
  if (what.rank > 0 && what.dimensions == nullptr) refuse_copy(site, "its dimensions are null");
  const std::span dimensions(what.dimensions, static_cast<std::size_t>(what.rank));
  bool is_empty = what.element_bytes == 0;
  for (const corbel_dimension& each : dimensions) {
    if (each.target_stride < 0 || each.source_stride < 0) refuse_copy(site, "one of its strides is negative");
    is_empty = is_empty || each.count == 0;
  }
  if (is_empty) return std::nullopt;

  std::optional<comm::section> layout;
  try {
    layout.emplace(what.element_bytes, dimensions, true);
  } catch (const failure& problem) {
    refuse_copy(site, problem.what());
  }
  check_end(what.target, layout->extent_on(comm::side::remote).bytes, "target", site);
  check_end(what.source, layout->extent_on(comm::side::local).bytes, "source", site);
  if (what.target.block == what.source.block && ends_overlap(*layout, what.target.offset, what.source.offset)) {
    refuse_copy(site, "its target and its source overlap");
  }
  return layout;
}

pitched_copy::end drivers_end(const corbel_gpu_place& end) noexcept {
  if (end.block != nullptr) return {end.block->native, nullptr, end.offset};
  return {nullptr, static_cast<std::byte*>(const_cast<void*>(end.host)), end.offset};
}

site_id variable_of(const corbel_gpu_copy_layout& what, const block& on_gpu) noexcept {
  if (what.variable != nullptr) return telemetry::id_of(what.variable);
  return telemetry::site_of(on_gpu.site).name.empty() ? telemetry::unknown_site : on_gpu.site;
}

void count_copy(site_id site, site_id variable, operation op, const comm::section& layout) noexcept {
  telemetry::count_traffic(site, variable, op, process.locale, layout.runs() * layout.run_bytes());
  telemetry::note_transfer(site, variable, op, static_cast<std::uint32_t>(process.locale));
}

void copy_between_gpus(stream& on, const corbel_gpu_copy_layout& what, const comm::section& layout, site_id site) {
  stream& from = is_on(what.source, on) ? on : *what.source.block->owner.main_stream;
  stream& to = is_on(what.target, on) ? on : *what.target.block->owner.main_stream;
  const site_id read = variable_of(what, *what.source.block);
  const site_id written = variable_of(what, *what.target.block);
  const auto buffer =
      std::make_unique_for_overwrite<std::byte[]>(std::min(layout.runs() * layout.run_bytes(), relay_bytes));
  count_copy(site, read, operation::download, layout);
  count_copy(site, written, operation::upload, layout);
  for_each_pitched_copy(layout, drivers_end(what.target), drivers_end(what.source), [&](const pitched_copy& whole) {
    for_each_piece(whole, relay_bytes, [&](const pitched_copy& piece) {
      pitched_copy down = piece;
      pitched_copy up = piece;
      down.target = up.source = packed_end(piece, buffer.get());
      from.queue->start_copy(down, true);
      await_copy(from, site, read, operation::download);
      to.queue->start_copy(up, true);
      await_copy(to, site, written, operation::upload);
    });
  });
}

void start_checked(stream& on, const corbel_gpu_copy_layout& what, const comm::section& layout, site_id site,
                   bool is_awaited) {
  const block* const target = what.target.block;
  const block* const source = what.source.block;
  try {
    if (target != nullptr && source != nullptr && &target->owner != &source->owner) {
      return copy_between_gpus(on, what, layout, site);
    }
    if (target != nullptr && source == nullptr) count_copy(site, variable_of(what, *target), operation::upload, layout);
    if (source != nullptr && target == nullptr)
      count_copy(site, variable_of(what, *source), operation::download, layout);
    for_each_pitched_copy(layout, drivers_end(what.target), drivers_end(what.source),
                          [&](const pitched_copy& each) { on.queue->start_copy(each, is_awaited); });
  } catch (...) {
    // The caller's memory may go next, and the part that has been started uses it.
    wait_regardless(on, site);
    throw;
  }
}

}  // namespace

void start_copy(stream& on, const corbel_gpu_copy_layout& what, site_id site, bool is_awaited) {
  if (const auto layout = checked_layout(on, what, site)) start_checked(on, what, *layout, site, is_awaited);
}

void copy_and_wait(stream& on, const corbel_gpu_copy_layout& what, site_id site) {
  const auto layout = checked_layout(on, what, site);
  if (layout) start_checked(on, what, *layout, site, true);
  if (layout && what.source.block == nullptr) {
    await_copy(on, site, variable_of(what, *what.target.block), operation::upload);
  } else if (layout && what.target.block == nullptr) {
    await_copy(on, site, variable_of(what, *what.source.block), operation::download);
  } else {
    synchronize(on, site);
  }
}

}  // namespace corbel::rt::gpu
