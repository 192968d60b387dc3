// Where the bytes of a strided or an indexed transfer are.
//
// Both kinds of layout are a sequence of runs of one length. A run has an offset from the start of the transfer in the
// owner's memory, and one in the caller's. A layout that exists has been checked: no size or offset in it overflows.
#pragma once

#include <corbel/abi/comm.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "rt/base/bytes.hpp"
#include "rt/comm/access/word.hpp"

namespace corbel::rt::comm {

enum class side : std::uint8_t { remote, local };

struct run_range {
  std::uint64_t first;
  std::uint64_t count;
};

// From the lowest byte of any run to the highest.
struct extent {
  std::int64_t lowest;
  std::uint64_t bytes;
};

// Constructors and `read` throw a failure for a layout that is too large or malformed. None is empty.
class section {
 public:
  struct axis {
    std::uint64_t count;
    std::int64_t remote_stride;
    std::int64_t local_stride;
  };

  // No count is zero. Sorts the dimensions, and merges those that continue each other on both sides.
  section(std::size_t element_bytes, std::span<const corbel_dimension> dimensions, bool writes);

  // What the owner needs in order to find these runs.
  void describe(run_range runs, byte_writer& message) const;
  static section read(byte_reader& message, run_range& runs);
  static constexpr std::size_t description_bytes_of_run = 0;

  [[nodiscard]] std::size_t run_bytes() const noexcept { return run_bytes_; }
  [[nodiscard]] std::uint64_t runs() const noexcept { return runs_; }
  [[nodiscard]] extent extent_on(side where) const noexcept { return where == side::remote ? remote_ : local_; }
  // The fastest first. A single run has one, of count 1.
  [[nodiscard]] std::span<const axis> axes() const noexcept { return std::span(axes_).first(rank_); }

  // Calls `visit(remote offset, local offset)` for each.
  template <class Visit>
  void for_each(run_range runs, Visit visit) const {
    std::array<std::uint64_t, CORBEL_MAX_DIMENSIONS> index;
    std::int64_t remote = remote_start_;
    std::int64_t local = local_start_;
    const auto move = [&](std::size_t dimension, std::int64_t steps) {
      remote += steps * axes_[dimension].remote_stride;
      local += steps * axes_[dimension].local_stride;
      index[dimension] += static_cast<std::uint64_t>(steps);
    };
    for (std::size_t dimension = 0; dimension < rank_; ++dimension) {
      index[dimension] = 0;
      move(dimension, static_cast<std::int64_t>(runs.first % axes_[dimension].count));
      runs.first /= axes_[dimension].count;
    }
    const axis inner = axes_[0];
    for (;;) {
      const auto row = static_cast<std::int64_t>(std::min(runs.count, inner.count - index[0]));
      for (std::int64_t step = 0; step < row; ++step) {
        visit(remote + step * inner.remote_stride, local + step * inner.local_stride);
      }
      runs.count -= static_cast<std::uint64_t>(row);
      if (runs.count == 0) return;
      std::size_t dimension = 0;
      do {
        move(dimension, -static_cast<std::int64_t>(index[dimension]));
        ++dimension;
      } while (index[dimension] + 1 == axes_[dimension].count);
      move(dimension, 1);
    }
  }

 private:
  section() = default;
  void measure();
  void simplify() noexcept;

  std::size_t run_bytes_ = 0;
  // The offsets of the first run.
  std::int64_t remote_start_ = 0;
  std::int64_t local_start_ = 0;
  std::size_t rank_ = 0;                          // at least 1
  std::array<axis, CORBEL_MAX_DIMENSIONS> axes_;  // the fastest first

  std::uint64_t runs_ = 0;
  extent remote_{};
  extent local_{};
};

// The caller's runs stand one after the other. It refers to the indices, which need not be aligned.
class index_list {
 public:
  index_list(std::size_t element_bytes, const void* indices, std::size_t count, std::int64_t stride);

  void describe(run_range runs, byte_writer& message) const;
  static index_list read(byte_reader& message, run_range& runs);
  static constexpr std::size_t description_bytes_of_run = sizeof(std::int64_t);

  [[nodiscard]] std::size_t run_bytes() const noexcept { return run_bytes_; }
  [[nodiscard]] std::uint64_t runs() const noexcept { return runs_; }
  [[nodiscard]] extent extent_on(side where) const noexcept {
    return where == side::remote ? remote_ : extent{0, runs_ * run_bytes_};
  }

  template <class Visit>
  void for_each(run_range runs, Visit visit) const {
    // A copy, which no store by `visit` can change, so it stays in registers.
    const index_list list = *this;
    for (std::uint64_t run = runs.first; run < runs.first + runs.count; ++run) {
      visit(list.index(run) * list.stride_, static_cast<std::int64_t>(run * list.run_bytes_));
    }
  }

 private:
  [[nodiscard]] std::int64_t index(std::uint64_t run) const noexcept {
    return value_at<std::int64_t>(indices_ + run * sizeof(std::int64_t));
  }

  std::size_t run_bytes_;
  const char* indices_;
  std::uint64_t runs_;
  std::int64_t stride_;
  extent remote_{};
};

// Calls `loop(bytes)`, with a constant for the common sizes, so that a memcpy in the loop is one move and no call.
template <class Loop>
void with_known_size(std::size_t bytes, Loop loop) {
  switch (bytes) {
    case 1:
      return loop(std::integral_constant<std::size_t, 1>());
    case 4:
      return loop(std::integral_constant<std::size_t, 4>());
    case 8:
      return loop(std::integral_constant<std::size_t, 8>());
    case 16:
      return loop(std::integral_constant<std::size_t, 16>());
    default:
      return loop(bytes);
  }
}

// The memory on one side of a layout. Offset 0 need not be in any object, so addresses are worked out as numbers.
class origin {
 public:
  origin(const void* start) noexcept : start_(reinterpret_cast<std::uintptr_t>(start)) {}
  origin(const void* lowest, extent covered) noexcept : origin(lowest) {
    start_ -= static_cast<std::uintptr_t>(covered.lowest);
  }

  std::byte* operator+(std::int64_t offset) const noexcept {
    return reinterpret_cast<std::byte*>(start_ + static_cast<std::uintptr_t>(offset));
  }

 private:
  std::uintptr_t start_;
};

// Copy the runs to, and from, a buffer in which they stand one after the other.
template <class Layout>
void pack(const Layout& layout, side where, origin memory, run_range runs, char* packed) noexcept {
  with_known_size(layout.run_bytes(), [&](auto bytes) {
    layout.for_each(runs, [=](std::int64_t remote, std::int64_t local) mutable {
      std::memcpy(packed, memory + (where == side::remote ? remote : local), bytes);
      packed += bytes;
    });
  });
}

template <class Layout>
void unpack(const Layout& layout, side where, origin memory, run_range runs, const char* packed) noexcept {
  with_known_size(layout.run_bytes(), [&](auto bytes) {
    layout.for_each(runs, [=](std::int64_t remote, std::int64_t local) mutable {
      std::memcpy(memory + (where == side::remote ? remote : local), packed, bytes);
      packed += bytes;
    });
  });
}

}  // namespace corbel::rt::comm
