// How a reduction combines elements: by a built-in operation, or by the program's function.
#pragma once

#include <corbel/abi/team.h>

#include <cstddef>

#include "rt/base/error.hpp"

namespace corbel::rt::comm::teams {

// Null unless `op` reduces values of `type`.
corbel_combine_fn built_in(corbel_type type, corbel_op op) noexcept;

// Bitwise or on elements of one byte. It assembles a buffer of which each member has a part, and zeros elsewhere.
corbel_status overlay_bytes(void* context, void* left, const void* right, std::size_t count) noexcept;

class combiner {
 public:
  combiner(corbel_combine_fn function, void* context, std::size_t element_bytes, bool may_fail) noexcept
      : function_(function), context_(context), element_bytes_(element_bytes), may_fail_(may_fail) {}

  // After a failure it does nothing more, and the collective goes on so that no member is left waiting.
  void apply(std::byte* left, const std::byte* right, std::size_t bytes) noexcept {
    if (has_failed()) return;
    status_ = function_(context_, left, right, bytes == element_bytes_ ? 1 : bytes / element_bytes_);
    if (has_failed()) [[unlikely]]
      error_ = take_error(status_);
  }

  [[nodiscard]] std::size_t element_bytes() const noexcept { return element_bytes_; }
  [[nodiscard]] bool may_fail() const noexcept { return may_fail_; }
  [[nodiscard]] bool has_failed() const noexcept { return status_ != CORBEL_OK; }
  corbel_status raise_failure() noexcept { return error_ ? raise(std::move(error_)) : status_; }

 private:
  corbel_combine_fn function_;
  void* context_;
  std::size_t element_bytes_;
  bool may_fail_;
  corbel_status status_ = CORBEL_OK;
  error_ptr error_;
};

}  // namespace corbel::rt::comm::teams
