// A kernel as it has been compiled for one GPU, and for the values of its constants.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <memory>
#include <optional>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/gpu/device.hpp"
#include "rt/gpu/source/source.hpp"

namespace corbel::rt::gpu {

// Constant once it is returned, and never destroyed.
struct variant {
  const jit::kernel_form* form = nullptr;
  const source_choices* choices = nullptr;
  std::vector<std::unique_ptr<compiled_function>> functions;  // the kernel, and its fold if it has one
  std::optional<failure> refusal;                             // in place of those
};

const jit::kernel_form& form_of(corbel_kernel kernel);

// Throws a failure unless `argument` is fit for this accumulator.
const corbel_gpu_reduction& checked_reduction(const jit::kernel_form& form, const jit::item& item,
                                              const void* argument);

// Checks the arguments, which are those of corbel_gpu_start_kernel. The first call for a variant blocks while it is
// compiled. Throws a failure, each time, if that fails.
const variant& variant_for(device& on, const jit::kernel_form& form, const corbel_chunk& chunk, void* const* arguments,
                           site_id site);

}  // namespace corbel::rt::gpu
