// A set of indices, and the locale that owns each.
#pragma once

#include <corbel/abi/array.h>
#include <corbel/abi/job.h>

#include <corbel/error.hpp>
#include <corbel/range.hpp>
#include <cstddef>

namespace corbel {
inline namespace v1 {

// A plain value. How it is distributed is known at run time, and is no part of its type.
template <std::size_t R = 1>
class domain {
  static_assert(R == 1, "corbel: domains and arrays have one dimension");

 public:
  constexpr explicit domain(const corbel_domain& from_c) noexcept : handle_(from_c) {}

  [[nodiscard]] range indices() const { return indices_of(CORBEL_ALL_LOCALES); }
  [[nodiscard]] index_t size() const { return indices().size(); }
  // Those that this locale owns.
  [[nodiscard]] range local_indices() const { return indices_of(corbel_here()); }

  // Throws if `index` is not in the domain.
  [[nodiscard]] int owner(index_t index) const {
    int locale = 0;
    detail::check(corbel_domain_owner(&handle_, &index, &locale));
    return locale;
  }

  // The indices that are also in `wanted`. Each keeps its owner.
  [[nodiscard]] domain slice(range wanted) const {
    const corbel_range bounds{wanted.first, wanted.last};
    corbel_domain part;
    detail::check(corbel_domain_slice(&part, &handle_, &bounds));
    return domain(part);
  }

  [[nodiscard]] constexpr const corbel_domain* handle() const noexcept { return &handle_; }

 private:
  [[nodiscard]] range indices_of(int locale) const {
    corbel_range found;
    detail::check(corbel_domain_indices(&handle_, locale, &found));
    return {found.first, found.last};
  }

  corbel_domain handle_;
};

// One run of indices for each locale, in order. Their sizes differ by one at most.
[[nodiscard]] inline domain<1> block(range indices) {
  const corbel_range bounds{indices.first, indices.last};
  corbel_domain made;
  detail::check(corbel_domain_block(&made, 1, &bounds));
  return domain<1>(made);
}

}  // namespace v1
}  // namespace corbel
