// Compiling CUDA C++ with NVRTC, which needs no driver. It is loaded by the first call that compiles.
#pragma once

#include <string>

namespace corbel::rt::gpu {

// A cubin for that architecture, such as 90, if NVRTC knows it; otherwise PTX for the newest before it that NVRTC
// knows, with its zero byte. Throws a failure, whose message is the compiler's log alone if the source is at fault.
std::string compile_to_image(const std::string& source, bool is_exact, int architecture);

// A driver cannot load the code of a later CUDA than its own, such as 12. So an NVRTC that is no later is then
// preferred.
void prefer_nvrtc_up_to(int major_version) noexcept;

}  // namespace corbel::rt::gpu
