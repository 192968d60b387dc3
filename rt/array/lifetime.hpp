// Making and ending arrays from inside the runtime. Each throws a failure, and then leaves nothing allocated.
#pragma once

#include "rt/array/part.hpp"

namespace corbel::rt::array {

struct element_kind {
  std::size_t bytes;
  const corbel_object_type* objects;
};

// It sends nothing, and takes no lock on a worker. `elements` is what count_indices gave.
array_name create_local(std::span<const corbel_range> indices, std::int64_t elements, element_kind kind,
                        const contents& initial, site_id site);
void destroy_local(const array_name& name, site_id site);

// Of either kind.
array_name create(const layout& indices, element_kind kind, const contents& initial, site_id site);
array_name clone(const array_name& source, site_id site);
void destroy(const array_name& name, site_id site);

}  // namespace corbel::rt::array
