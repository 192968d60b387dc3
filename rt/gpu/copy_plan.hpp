// From a strided transfer to the pitched copies that a driver can make.
#pragma once

#include <cstddef>

#include "rt/comm/access/section.hpp"
#include "rt/gpu/backend/pieces.hpp"

namespace corbel::rt::gpu {

// In these, the layout's remote side is the target, and no stride is negative.

// As few as the rules of `pitched_copy` allow. The ends say where the transfer starts; their pitches are ignored.
void for_each_pitched_copy(const comm::section& layout, const pitched_copy::end& target,
                           const pitched_copy::end& source, const copy_visitor& visit);

// Whether any byte is both read and written, if both ends are at these offsets in one block.
bool ends_overlap(const comm::section& layout, std::size_t target, std::size_t source);

}  // namespace corbel::rt::gpu
