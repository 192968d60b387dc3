// Keeping arrays on the GPUs from one loop to the next.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <algorithm>
#include <corbel/array_ref.hpp>
#include <exception>
#include <initializer_list>
#include <vector>

namespace corbel {
inline namespace v1 {
namespace detail {

struct listed_array {
  template <array_or_ref Array>
  listed_array(const Array& items) noexcept : name(detail::borrow(items).handle()) {}

  corbel_array name;
};

}  // namespace detail

// While it lasts, loops with a cpu_share and a kernel leave these arrays' elements on the GPUs, on all locales, and
// copy only what another GPU, the workers or a halo needs. Any other use of the elements throws, since the host's may
// be stale. A slice stands for its whole array. Make it outside any loop, from one task: `gpu_residence kept({a, b});`.
class gpu_residence {
 public:
  gpu_residence(std::initializer_list<detail::listed_array> all, site where = std::source_location::current())
      : gpu_residence(where) {
    arrays_.reserve(all.size());
    for (const detail::listed_array& each : all) {
      const auto is_same = [&](const corbel_array& other) {
        return std::ranges::equal(other.opaque, each.name.opaque);
      };
      if (std::ranges::any_of(arrays_, is_same)) continue;
      detail::check(corbel_gpu_reside(each.name, where.handle()));
      arrays_.push_back(each.name);
    }
  }
  template <detail::array_or_ref Array>
  explicit gpu_residence(const Array& only, site where = std::source_location::current())
      : gpu_residence(std::initializer_list<detail::listed_array>{only}, where) {}
  gpu_residence(const gpu_residence&) = delete;
  gpu_residence& operator=(const gpu_residence&) = delete;

  // Copies back what the GPUs have written. If that fails it throws, unless another exception is under way.
  ~gpu_residence() noexcept(false) {  // NOLINT(bugprone-exception-escape): stale results must not pass for good ones
    std::exception_ptr first;
    for (const corbel_array& each : arrays_) {
      try {
        detail::check(corbel_gpu_release(each, made_at_.handle()));
      } catch (...) {
        if (!first) first = std::current_exception();
      }
    }
    if (first && std::uncaught_exceptions() == exceptions_before_) std::rethrow_exception(first);
  }

 private:
  // Once this has run, a failure in the other constructor runs the destructor.
  explicit gpu_residence(site where) noexcept : made_at_(where) {}

  std::vector<corbel_array> arrays_;
  site made_at_;
  int exceptions_before_ = std::uncaught_exceptions();
};

}  // namespace v1
}  // namespace corbel
