// The allocatable and pointer components of coarrays. Each image allocates its own, without the others.
//
// Their memory is malloc's, since compiled code may free it, resize it or replace it without a word. So another image
// finds a component through its pointer or descriptor alone, and the owner serves the access.
#pragma once

#include "backends/coarray/gfortran.hpp"

namespace corbel::caf {

// `variable` is the component itself if that is an array, and otherwise a temporary.
void prepare_component(void** token, const descriptor_head& variable) noexcept;
void allocate_component(std::size_t bytes, void** token, descriptor_head& variable);
void deallocate_component(void** token);

// Whether the address is in a coarray of this image, or in a component of one.
bool is_part_of_coarray(const void* address);

// The `bytes` at `value` are one element of a derived type, copied from `locale`. The first gives it copies of that
// image's allocated components, which the compiler leaves to the library. The second says whether it has any.
void copy_components(std::byte* value, std::size_t bytes, int locale, corbel_site site);
bool has_allocated_components(const std::byte* value, std::size_t bytes) noexcept;

// Whether any type in a coarray is known to have such components.
bool components_are_in_use() noexcept;

}  // namespace corbel::caf
