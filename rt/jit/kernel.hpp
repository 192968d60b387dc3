// A kernel, and the variants of it that this locale has asked for.
#pragma once

#include <corbel/abi/kernel.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <string_view>
#include <vector>

#include "rt/jit/form.hpp"
#include "rt/jit/source.hpp"

namespace corbel::rt::jit {

// A constant that exceeds one of these is passed as an ordinary value from then on, and the others stay compiled in.
constexpr std::size_t most_values = 32;  // of one constant
constexpr std::size_t most_variants = 64;
constexpr std::size_t most_constant_bytes = std::size_t{32} << 10U;

struct variant {
  specialisation wanted;
  // Release and acquire: what the loader did comes before the call.
  std::atomic<corbel_kernel_code> code{nullptr};
  // Set after `code`, or in place of it; release and acquire likewise.
  std::atomic<bool> is_settled{false};
  // Nobody will look for it again, so it need not be compiled. Relaxed: it only saves work.
  std::atomic<bool> is_obsolete{false};
};

// The variants in which the same constants are compiled in. It only grows, and is read without a lock.
struct variant_table {
  struct fixed_constant {
    std::size_t item;
    std::size_t bytes;
    bool is_array;
  };

  std::vector<fixed_constant> fixed;
  // Release and acquire: that many entries of the two arrays are whole.
  std::atomic<std::size_t> count{0};
  std::array<std::uint64_t, most_variants> marks{};
  std::array<variant*, most_variants> variants{};
};

inline std::string_view bytes_of(const variant_table::fixed_constant& constant, void* const* arguments) noexcept {
  if (!constant.is_array) return {static_cast<const char*>(arguments[constant.item]), constant.bytes};
  const auto& values = *static_cast<const corbel_constant_array*>(arguments[constant.item]);
  return {static_cast<const char*>(values.data),
          static_cast<std::size_t>(std::max<std::int64_t>(values.count, 0)) * constant.bytes};
}

// Says that item `at`, which has so many bytes, is passed as an ordinary value from now on.
void warn_of_loose_constant(const kernel_form& form, std::size_t at, std::size_t bytes);

// Never destroyed, and neither is a table or a variant, so a reader needs no protection.
class kernel {
 public:
  explicit kernel(const kernel_form& form);

  [[nodiscard]] const kernel_form& form() const noexcept { return form_; }
  corbel_kernel_code find(chunk_shape shape, void* const* arguments) noexcept;

  // No further variant is asked for. Relaxed: it only saves work.
  void give_up() noexcept { is_given_up_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool is_given_up() const noexcept { return is_given_up_.load(std::memory_order_relaxed); }

 private:
  corbel_kernel_code find_unready(variant* known, chunk_shape shape, void* const* arguments) noexcept;
  variant& add_variant(chunk_shape shape, void* const* arguments);
  // Starts a new table if a variant for these arguments would exceed a limit.
  void keep_within_limits(void* const* arguments);

  // Release and acquire: the table's `fixed` is whole.
  std::atomic<variant_table*> current_;
  std::atomic<bool> is_given_up_{false};
  const kernel_form& form_;

  std::mutex adding_;
  std::deque<variant_table> tables_;
  std::deque<variant> variants_;
};

}  // namespace corbel::rt::jit
