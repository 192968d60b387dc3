// A library is never unloaded: drivers keep threads.
#include "rt/gpu/backend/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cerrno>

namespace corbel::rt::gpu {

vendor_library::vendor_library(std::span<const std::string> files) {
  std::string why;
  for (const std::string& each : files) {
    errno = 0;
    handle_ = ::dlopen(each.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (handle_ != nullptr) {
      file_ = each;
      return;
    }
    // It may well be installed.
    if (errno == ENOMEM) throw_errno(each + " cannot be loaded");
    if (const char* const reason = ::dlerror(); why.empty() && reason != nullptr) why = reason;
  }
  throw nothing_found(why);
}

void* vendor_library::address_of(const char* symbol) const {
  void* const found = ::dlsym(handle_, symbol);
  if (found == nullptr) throw failure(CORBEL_GPU_ERROR, fmt::format("{} is too old: it lacks {}", file_, symbol));
  return found;
}

}  // namespace corbel::rt::gpu
