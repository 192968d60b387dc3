// What stands before a kernel for NVRTC, which has no headers: the standard library's arithmetic, and constant_array.
#pragma once

#include <string>

namespace corbel::rt::gpu::cuda {

// It defines the macros corbel_std_alias and corbel_use_names, which the text of a CORBEL_KERNEL_PREAMBLE has.
const std::string& prelude_text();

}  // namespace corbel::rt::gpu::cuda
