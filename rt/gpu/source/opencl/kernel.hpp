// A kernel's text as OpenCL C 1.2.
#pragma once

#include "rt/gpu/source/entry.hpp"

namespace corbel::rt::gpu::opencl {

// Throws a failure for what is outside the subset of C++ that docs/gpu-kernels.md describes.
kernel_code code_of(const jit::kernel_form& form, const source_choices& choices);

}  // namespace corbel::rt::gpu::opencl
