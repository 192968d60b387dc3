// Saying why a kernel is not specialised: once on a host, since all of its locales would say the same.
#pragma once

#include <string_view>

namespace corbel::rt::jit {

// Warns, unless a locale of `job` on this host has done so for the same `subject`.
void warn_once(std::string_view job, std::string_view subject, std::string_view text) noexcept;

}  // namespace corbel::rt::jit
