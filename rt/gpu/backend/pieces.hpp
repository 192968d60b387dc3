// Cutting a copy into pieces, for a buffer that it must pass through or for a driver that cannot take it whole.
#pragma once

#include <cstddef>
#include <functional>

#include "rt/gpu/backend/driver.hpp"

namespace corbel::rt::gpu {

using copy_visitor = std::function<void(const pitched_copy&)>;

constexpr std::size_t bytes_in(const pitched_copy& what) noexcept { return what.row_bytes * what.rows * what.slices; }

// In order. A piece has at most `most_bytes`, and is whole slices, whole rows of one slice, or a part of one row.
void for_each_piece(const pitched_copy& whole, std::size_t most_bytes, const copy_visitor& visit);

// The end at which the bytes of `what` stand in `buffer`, one after the other.
constexpr pitched_copy::end packed_end(const pitched_copy& what, std::byte* buffer) noexcept {
  return {nullptr, buffer, 0, what.row_bytes, what.row_bytes * what.rows};
}

// A pitch that no step uses may be anything, but drivers check it.
constexpr pitched_copy::end with_valid_pitches(const pitched_copy& what, pitched_copy::end end) noexcept {
  if (what.rows == 1) end.row_pitch = what.slices == 1 ? what.row_bytes : end.slice_pitch;
  if (what.slices == 1) end.slice_pitch = end.row_pitch * what.rows;
  return end;
}

// Both ends are on the host.
void copy_on_host(const pitched_copy& what) noexcept;

}  // namespace corbel::rt::gpu
