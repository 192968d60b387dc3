// One cell of an array on this locale, and its replicas on the GPUs.
//
// A *place* counts from the corner of the cell's box, halo included. A replica is a row-major copy of a smaller box.
#pragma once

#include <corbel/abi/sync.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "rt/array/held_array.hpp"
#include "rt/gpu/device.hpp"
#include "rt/gpu/loop/box_set.hpp"

namespace corbel::rt::gpu {

using place = by_dimension<std::int64_t>;

//   stale_on_host is within current, and current within held.
//   An element in stale_on_host of one replica is in current of no other.
struct replica {
  owned_block memory;
  box held;
  box_set current;
  box_set stale_on_host;
};

// Elements at even distances, as a view reaches them. Each axis goes forwards along one stored dimension.
struct lattice {
  struct axis {
    std::int64_t count;
    std::int64_t stride;  // in the host's bytes
  };
  const std::byte* first = nullptr;
  std::array<axis, max_rank + 1> axes{};
  std::size_t rank = 0;

  [[nodiscard]] std::int64_t size() const noexcept;
  [[nodiscard]] const std::byte* last() const noexcept;
};

struct cell {
  std::byte* start = nullptr;
  std::size_t element_bytes = 0;
  site_id variable = telemetry::unknown_site;
  box whole;
  box_set rim;                    // the halo, where a refresh writes it
  box_set edges;                  // what a refresh reads
  std::vector<replica> replicas;  // by GPU

  [[nodiscard]] box bounds_of(const lattice& elements) const noexcept;
  // In a replica that holds it.
  [[nodiscard]] std::int64_t offset_of(const std::byte* element, const replica& in) const noexcept;

  // Gives the GPU's replica room for `wanted` too. What is current stays so. Throws if the GPU is full.
  void make_room(device& on, const box& wanted, block_use use, site_id site);

  // Each starts copies on the GPU's main stream, and changes none of the sets.
  void upload(device& to, const box_set& elements, site_id site, bool is_awaited) const;
  void download(device& from, const box_set& elements, site_id site, bool is_awaited) const;
  void download(device& from, const lattice& elements, site_id site, bool is_awaited) const;

  // Returns once the host has the latest of these, but for those that `unless_on` wrote, which may be null.
  void bring_home(const box_set& elements, const device* unless_on, site_id site);

 private:
  [[nodiscard]] place place_of(const std::byte* element) const noexcept;
  [[nodiscard]] lattice lattice_of(const box& elements) const noexcept;
  void copy(device& with, const lattice& elements, bool is_upload, site_id site, bool is_awaited) const;
};

struct loop_history;

// All of an array's cells on this locale.
class cell_list {
 public:
  explicit cell_list(const array::held_array& of);

  // Null if the element is not the array's.
  [[nodiscard]] cell* find(const std::byte* element) noexcept;
  [[nodiscard]] std::span<cell> all() noexcept { return cells_; }

  corbel_mutex in_use{};  // by a loop, while the array is resident
  // Whose automatic split all the loops over it take, once one of them has written it. Under `in_use`.
  loop_history* leader = nullptr;

 private:
  std::vector<cell> cells_;  // by address
};

}  // namespace corbel::rt::gpu
