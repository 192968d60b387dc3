// Views of this locale's part of an array.
#pragma once

#include "rt/array/table.hpp"

namespace corbel::rt::array {

corbel_view view_of(const array_entry& entry) noexcept;

// Fails unless `intent` is one.
corbel_status check_intent(int intent) noexcept;

}  // namespace corbel::rt::array
