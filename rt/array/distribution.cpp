// Making and asking domains.
#include "rt/array/distribution.hpp"

#include <fmt/core.h>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"

namespace corbel::rt::array {

distribution distribution_of(const corbel_domain* domain) {
  const auto found = std::bit_cast<distribution>(domain != nullptr ? *domain : corbel_domain{});
  if (found.how != distribution::kind::block || found.locales != process.locales) {
    throw failure(CORBEL_BAD_ARGUMENT, "a domain is null, or was not made by this job");
  }
  return found;
}

std::string format_range(corbel_range indices) { return fmt::format("[{}, {})", indices.first, indices.last); }

}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_domain_block(corbel_domain* domain, int rank, const corbel_range* indices) noexcept {
  if (!is_running()) return fail_not_running("corbel_domain_block");
  if (rank != 1) return fail(CORBEL_BAD_ARGUMENT, "domains have one dimension, so the rank must be 1");
  const corbel_range all{indices->first, std::max(indices->first, indices->last)};
  std::int64_t size = 0;
  if (__builtin_sub_overflow(all.last, all.first, &size)) {
    return fail(CORBEL_BAD_ARGUMENT, "a domain must have fewer than 2^63 indices");
  }
  const int locales = process.locales;
  *domain = domain_of({distribution::kind::block, locales, all.first, size / locales, size % locales, all});
  return CORBEL_OK;
}

corbel_status corbel_domain_slice(corbel_domain* slice, const corbel_domain* whole,
                                  const corbel_range* indices) noexcept {
  return guarded([&] {
    distribution part = distribution_of(whole);
    part.indices.first = std::clamp(indices->first, part.indices.first, part.indices.last);
    part.indices.last = std::clamp(indices->last, part.indices.first, part.indices.last);
    *slice = domain_of(part);
    return CORBEL_OK;
  });
}

corbel_status corbel_domain_indices(const corbel_domain* domain, int locale, corbel_range* indices) noexcept {
  return guarded([&]() -> corbel_status {
    const distribution found = distribution_of(domain);
    if (locale < CORBEL_ALL_LOCALES || locale >= found.locales) {
      return fail(CORBEL_BAD_ARGUMENT, fmt::format("there is no locale {} in a job of {}", locale, found.locales));
    }
    *indices = locale == CORBEL_ALL_LOCALES ? found.indices : found.owned_by(locale);
    return CORBEL_OK;
  });
}

corbel_status corbel_domain_owner(const corbel_domain* domain, const int64_t* point, int* locale) noexcept {
  return guarded([&]() -> corbel_status {
    const distribution found = distribution_of(domain);
    if (!found.contains(*point)) {
      return fail(CORBEL_OUT_OF_RANGE,
                  fmt::format("index {} is outside the domain {}", *point, format_range(found.indices)));
    }
    *locale = found.owner(*point);
    return CORBEL_OK;
  });
}
