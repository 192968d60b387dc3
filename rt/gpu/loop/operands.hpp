// The arrays of a loop with a kernel, checked and held.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <deque>
#include <vector>

#include "rt/array/share.hpp"
#include "rt/jit/form.hpp"

namespace corbel::rt::gpu {

// A view among the kernel's items.
struct operand {
  std::size_t item;
  std::size_t rank;
  const array::held_array* array;
  int intent;
  const corbel_gpu_operand* beside;  // null for one of the share's uses
  std::size_t use;                   // which of those
};

// Throws a failure for all that corbel_forall_hybrid refuses of them, whether or not there is a GPU.
class operand_list {
 public:
  operand_list(const array::share& indices, const jit::kernel_form& form, void* const* arguments);

  [[nodiscard]] auto begin() const noexcept { return all_.begin(); }
  [[nodiscard]] auto end() const noexcept { return all_.end(); }

 private:
  std::deque<array::held_array> held_;
  std::vector<operand> all_;
};

}  // namespace corbel::rt::gpu
