// Huge pages for a shared heap, which most systems do not give by themselves.
#pragma once

#include <cstddef>

namespace corbel::rt::mem {

// For a part of a block that the caller is about to overwrite whole. It may change the contents. Does nothing in a
// private segment, before Linux 6.1, or where huge pages are switched off.
void prefer_huge_pages(std::byte* start, std::size_t bytes) noexcept;

}  // namespace corbel::rt::mem
