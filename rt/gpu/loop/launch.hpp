// Starting a compiled kernel on a stream.
#pragma once

#include "rt/gpu/loop/variants.hpp"

namespace corbel::rt::gpu {

// As corbel_gpu_start_kernel, with the arguments for which the variant was found. If it throws, nothing that it has
// started is still under way.
void start_kernel(stream& on, const variant& code, const corbel_chunk& chunk, void* const* arguments, site_id site);

}  // namespace corbel::rt::gpu
