// A vendor's library, loaded at run time and for good.
#pragma once

#include <span>
#include <string>

#include "rt/base/error.hpp"

namespace corbel::rt::gpu {

// A back end's library is not installed, or knows of no device. Unlike another failure, that is nothing to warn about.
class nothing_found : public failure {
 public:
  explicit nothing_found(const std::string& why) : failure(CORBEL_GPU_ERROR, why) {}
};

class vendor_library {
 public:
  // The first of these that can be loaded. Otherwise it throws `nothing_found`, with the reason for the first.
  explicit vendor_library(std::span<const std::string> files);

  // Throws a failure if there is no such function.
  template <class Function>
  void find(const char* symbol, Function*& into) const {
    into = reinterpret_cast<Function*>(address_of(symbol));
  }

  // As it was given.
  [[nodiscard]] const std::string& file() const noexcept { return file_; }

 private:
  [[nodiscard]] void* address_of(const char* symbol) const;

  void* handle_ = nullptr;
  std::string file_;
};

}  // namespace corbel::rt::gpu
