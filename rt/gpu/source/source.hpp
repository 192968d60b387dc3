// A kernel's text as the source for a GPU's compiler, and how that source is called.
//
// All numbers below are 64-bit. `kernel_function` takes, in this order:
//
//   for each dimension    its first index, and how many it has
//   if `has_repeats`      the chunk's period, and its repeats
//   if `has_loops()`      pitch, step and span for x, and then for y and z as far as there are dimensions
//   for each item
//     a view              its block; the offset of the element with all indices zero; the stride of each dimension, but
//                         the last only if it is strided; if `has_repeats`, its advance (all in elements, and modulo
//                         2^64); if `is_checked`, the first and the end of each dimension's reach
//     a value             its bytes, padded with zeros to whole numbers, as one argument
//     a constant          nothing if it is compiled in; otherwise as a value or, for an array, a block and a count
//     an accumulator      nothing
//   if `has_scratch()`    a block of `scratch_bytes`
//
// The grid's x goes over the last dimension and its repeats: x = repeat * count + offset. Its y goes over the dimension
// before, and its z over all the others in row-major order. Work items beyond the counts do nothing. Without loops, a
// work item runs its own (x, y, z) alone. With them, it goes along each axis from `its own place * pitch`, by
// `step`, for less than `span`.
//
// With an accumulator a group's size is a power of two up to `largest_group`, and there are up to `most_groups`. Each
// leaves its partial results in the scratch block. `fold_function` takes that block and the number of groups, and runs
// as one such group. It leaves the result of accumulator n at `result_offset(n)`.
#pragma once

#include <corbel/abi/gpu.h>
#include <corbel/abi/number.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "rt/jit/form.hpp"

namespace corbel::rt::gpu {

constexpr const char* kernel_function = "corbel_run";
constexpr const char* fold_function = "corbel_fold";  // only with an accumulator

constexpr std::size_t largest_group = 256;
constexpr std::size_t most_groups = 2048;

// The start of the scratch block, which the caller clears. The first access of a checked kernel that leaves its view's
// reach is noted here, and goes to the first element of the block instead. With repeats and an advance, the reach of
// the last dimension moves on by the period.
struct access_fault {
  std::uint32_t is_set;
  std::uint32_t item;
  std::array<std::int64_t, CORBEL_MAX_RANK> indices;
  std::int64_t unused;
};

// The partial results follow each result, 8 bytes apart.
constexpr std::size_t result_offset(std::size_t accumulator) noexcept {
  return sizeof(access_fault) + accumulator * (most_groups + 1) * 8;
}
constexpr std::size_t scratch_bytes(std::size_t accumulators) noexcept { return result_offset(accumulators); }

struct accumulation {
  corbel_type type;
  corbel_op op;  // CORBEL_ADD, CORBEL_MIN or CORBEL_MAX

  auto operator<=>(const accumulation&) const = default;
};

// All that a source depends on, besides the kernel.
struct source_choices {
  int backend = 0;
  bool is_exact = true;  // no multiply and add are fused
  bool is_checked = false;
  bool has_repeats = false;
  bool may_alias = false;                          // two views share a block
  std::vector<std::optional<std::string>> values;  // by item: the bytes of a constant that is compiled in
  std::vector<accumulation> accumulators;          // in the order of the items

  // CUDA limits the size of a grid.
  [[nodiscard]] bool has_loops() const noexcept { return backend == CORBEL_CUDA || !accumulators.empty(); }
  [[nodiscard]] bool has_scratch() const noexcept { return is_checked || !accumulators.empty(); }
  auto operator<=>(const source_choices&) const = default;
};

// A compiler's messages about the kernel's text name the kernel's file and line. Throws a failure, with
// CORBEL_GPU_ERROR and a message of that form, for a text that is known not to work on this back end.
std::string source_for(const jit::kernel_form& form, const source_choices& choices);

}  // namespace corbel::rt::gpu
