// A kernel's text as C++ for NVRTC, which must take all that has no execution space to be for the device.
#pragma once

#include "rt/gpu/source/entry.hpp"

namespace corbel::rt::gpu::cuda {

kernel_code code_of(const jit::kernel_form& form, const source_choices& choices);

}  // namespace corbel::rt::gpu::cuda
