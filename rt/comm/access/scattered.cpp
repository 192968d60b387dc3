// Strided and indexed transfers: a loop within a host, and otherwise packets of short runs or a transfer for each long
// one.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "rt/comm/access/rma.hpp"
#include "rt/comm/access/section.hpp"

namespace corbel::rt::comm {
namespace {

// No two longer runs would share a packet.
constexpr std::size_t longest_packed_run = chunk_bytes / 2 - index_list::description_bytes_of_run;

bool overlap(const std::byte* first, std::size_t first_bytes, const std::byte* second,
             std::size_t second_bytes) noexcept {
  const auto distance = reinterpret_cast<std::uintptr_t>(second) - reinterpret_cast<std::uintptr_t>(first);
  return distance < first_bytes || -distance < second_bytes;
}

// The processor's own prefetching starts anew with each run. That shows when runs are a few pages at most, and the
// whole is too large for the core's cache.
bool gains_from_prefetching(std::size_t run_bytes, std::uint64_t runs) noexcept {
  return run_bytes >= 4 * cache_line && run_bytes <= 16 * 1024 && runs * run_bytes >= 1024 * 1024;
}

// Copies each run when the next is known, and fetches that one meanwhile.
class prefetching_copier {
 public:
  explicit prefetching_copier(std::size_t run_bytes) noexcept : bytes_(run_bytes) {}

  void add(std::byte* next_target, const std::byte* next_source) noexcept {
    std::byte* const target = std::exchange(target_, next_target);
    const std::byte* const source = std::exchange(source_, next_source);
    if (target == nullptr) return;
    const std::size_t whole_lines = bytes_ / cache_line * cache_line;
    for (std::size_t done = 0; done < whole_lines; done += cache_line) {
      __builtin_prefetch(next_source + done);
      __builtin_prefetch(next_target + done, 1);
      std::memcpy(target + done, source + done, cache_line);
    }
    std::memcpy(target + whole_lines, source + whole_lines, bytes_ - whole_lines);
  }
  void finish() const noexcept { std::memcpy(target_, source_, bytes_); }

 private:
  std::size_t bytes_;
  std::byte* target_ = nullptr;
  const std::byte* source_ = nullptr;
};

// `mapped` is the lowest remote byte.
template <class Layout>
void copy_mapped(const Layout& layout, std::byte* mapped, origin local, bool writes) {
  const origin remote(mapped, layout.extent_on(side::remote));
  const extent own = layout.extent_on(side::local);
  const run_range all{0, layout.runs()};
  order_plain_accesses();
  if (overlap(mapped, layout.extent_on(side::remote).bytes, local + own.lowest, own.bytes)) {
    const auto packed = std::make_unique_for_overwrite<char[]>(layout.runs() * layout.run_bytes());
    pack(layout, writes ? side::local : side::remote, writes ? local : remote, all, packed.get());
    unpack(layout, writes ? side::remote : side::local, writes ? remote : local, all, packed.get());
  } else if (gains_from_prefetching(layout.run_bytes(), layout.runs())) {
    prefetching_copier copier(layout.run_bytes());
    layout.for_each(all, [&](std::int64_t far, std::int64_t near) {
      writes ? copier.add(remote + far, local + near) : copier.add(local + near, remote + far);
    });
    copier.finish();
  } else {
    with_known_size(layout.run_bytes(), [&](auto bytes) {
      if (writes) {
        layout.for_each(all,
                        [=](std::int64_t far, std::int64_t near) { std::memcpy(remote + far, local + near, bytes); });
      } else {
        layout.for_each(all,
                        [=](std::int64_t far, std::int64_t near) { std::memcpy(local + near, remote + far, bytes); });
      }
    });
  }
  // As at the end of store_bytes and load_bytes.
  writes ? full_fence() : order_plain_accesses();
}

template <class Layout>
void add_packets(flight& open, const access_call& call, const Layout& layout, origin local, bool writes) {
  constexpr bool is_strided = std::is_same_v<Layout, section>;
  constexpr std::size_t for_index = Layout::description_bytes_of_run;
  const std::size_t run_bytes = layout.run_bytes();
  // A get's indices and its data travel in different packets.
  const std::uint64_t runs_in_packet = chunk_bytes / (writes ? run_bytes + for_index : std::max(run_bytes, for_index));
  std::shared_ptr<const section> lasting;
  if constexpr (is_strided) {
    if (!writes) lasting = std::make_shared<const section>(layout);
  }
  std::string data(writes ? std::min(runs_in_packet, layout.runs()) * run_bytes : 0, '\0');
  for (std::uint64_t first = 0; first < layout.runs(); first += runs_in_packet) {
    const run_range runs{first, std::min(runs_in_packet, layout.runs() - first)};
    const std::size_t bytes = runs.count * run_bytes;
    byte_writer description;
    layout.describe(runs, description.value(call.at));
    if (writes) {
      pack(layout, side::local, local, runs, data.data());
      open.request(call, is_strided ? access_verb::put_strided : access_verb::put_indexed,
                   std::array{description.view(), std::string_view(data.data(), bytes)});
    } else if (is_strided) {
      open.request(call, access_verb::get_strided, std::array{description.view()}, {local + 0, bytes, lasting, first});
    } else {
      open.request(call, access_verb::get_indexed, std::array{description.view()},
                   {local + static_cast<std::int64_t>(first * run_bytes), bytes});
    }
  }
}

template <class Layout>
void move_runs(flight& open, const access_call& call, const Layout& layout, const void* buffer) {
  require_buffer(buffer);
  const bool writes = call.counted_as == telemetry::operation::put;
  const origin local(buffer);
  const extent remote = layout.extent_on(side::remote);
  const route way = route_to(advance(call.at, remote.lowest), remote.bytes);
  if (way.mapped != nullptr) return copy_mapped(layout, way.mapped, local, writes);
  if (layout.runs() > 1 && layout.run_bytes() <= longest_packed_run)
    return add_packets(open, call, layout, local, writes);
  layout.for_each({0, layout.runs()}, [&](std::int64_t far, std::int64_t near) {
    add_parts(open, call, way, {writes, advance(call.at, far), local + near, layout.run_bytes()});
  });
}

// `make()` returns the layout, or throws. The call's bytes are found from it.
template <class Make>
corbel_status transfer_runs(access_call call, const void* buffer, corbel_transfer* how, Make make) noexcept {
  clear_handle(how);
  try {
    const auto layout = make();
    if (layout) call.bytes = layout->runs() * layout->run_bytes();
    return perform(call, how, call.counted_as == telemetry::operation::get, [&](flight& open) {
      if (layout) move_runs(open, call, *layout, buffer);
    });
  } catch (...) {
    return fail_call(call.name, call.site);
  }
}

access_call call_for(const char* name, telemetry::operation kind, corbel_gptr at, corbel_site site) noexcept {
  return {name, kind, at, 0, telemetry::id_of(site), telemetry::unknown_site};
}

corbel_status transfer_strided(const access_call& call, const void* buffer, std::size_t element_bytes,
                               const corbel_dimension* dimensions, int rank, corbel_transfer* how) noexcept {
  return transfer_runs(call, buffer, how, [&]() -> std::optional<section> {
    if (rank < 0 || rank > CORBEL_MAX_DIMENSIONS) {
      throw failure(CORBEL_BAD_ARGUMENT,
                    fmt::format("it has {} dimensions, and may have 0 to {}", rank, int{CORBEL_MAX_DIMENSIONS}));
    }
    if (rank > 0 && dimensions == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "the dimensions are null");
    const std::span all(dimensions, static_cast<std::size_t>(rank));
    if (element_bytes == 0 || std::ranges::count(all, 0U, &corbel_dimension::count) > 0) return std::nullopt;
    return std::make_optional<section>(element_bytes, all, call.counted_as == telemetry::operation::put);
  });
}

// The indices would then change after their check, and could lead anywhere.
bool overwrites_indices(const access_call& call, const void* buffer, const index_list& list,
                        std::span<const std::int64_t> indices) noexcept {
  const bool writes = call.counted_as == telemetry::operation::put;
  const extent written = list.extent_on(writes ? side::remote : side::local);
  const std::byte* const lowest =
      writes ? own_address(advance(call.at, written.lowest), written.bytes) : static_cast<const std::byte*>(buffer);
  return lowest != nullptr && overlap(lowest, written.bytes, std::as_bytes(indices).data(), indices.size_bytes());
}

corbel_status transfer_indexed(const access_call& call, const void* buffer, std::size_t element_bytes,
                               const std::int64_t* indices, std::size_t count, std::ptrdiff_t stride,
                               corbel_transfer* how) noexcept {
  std::vector<std::int64_t> spared;
  return transfer_runs(call, buffer, how, [&]() -> std::optional<index_list> {
    if (element_bytes == 0 || count == 0) return std::nullopt;
    if (indices == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "the indices are null");
    const index_list list(element_bytes, indices, count, stride);
    if (!overwrites_indices(call, buffer, list, {indices, count})) return list;
    spared.assign(indices, indices + count);
    return index_list(element_bytes, spared.data(), count, stride);
  });
}

}  // namespace
}  // namespace corbel::rt::comm

namespace comm = corbel::rt::comm;
namespace telemetry = corbel::rt::telemetry;

corbel_status corbel_put_strided(corbel_gptr target, const void* source, size_t element_bytes, int rank,
                                 const corbel_dimension* dimensions, corbel_transfer* how, corbel_site site) noexcept {
  return comm::transfer_strided(comm::call_for("put_strided", telemetry::operation::put, target, site), source,
                                element_bytes, dimensions, rank, how);
}

corbel_status corbel_get_strided(void* target, corbel_gptr source, size_t element_bytes, int rank,
                                 const corbel_dimension* dimensions, corbel_transfer* how, corbel_site site) noexcept {
  return comm::transfer_strided(comm::call_for("get_strided", telemetry::operation::get, source, site), target,
                                element_bytes, dimensions, rank, how);
}

corbel_status corbel_put_indexed(corbel_gptr target, const void* source, size_t element_bytes, const int64_t* indices,
                                 size_t count, ptrdiff_t stride, corbel_transfer* how, corbel_site site) noexcept {
  return comm::transfer_indexed(comm::call_for("put_indexed", telemetry::operation::put, target, site), source,
                                element_bytes, indices, count, stride, how);
}

corbel_status corbel_get_indexed(void* target, corbel_gptr source, size_t element_bytes, const int64_t* indices,
                                 size_t count, ptrdiff_t stride, corbel_transfer* how, corbel_site site) noexcept {
  return comm::transfer_indexed(comm::call_for("get_indexed", telemetry::operation::get, source, site), target,
                                element_bytes, indices, count, stride, how);
}
