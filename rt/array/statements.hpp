// Operations on arrays as statements of a profile.
#pragma once

#include "rt/array/table.hpp"
#include "rt/task/trail/statement.hpp"

namespace corbel::rt::array {

class share;
using task::trail::statement;
using task::trail::statement_kind;

// The unknown site if this locale has no record of it.
site_id variable_of(const array_name& name) noexcept;

// Each does nothing unless a profile is being taken.
void begin_loop(statement& mark, share& over);
void begin_assignment(statement& mark, const corbel_array& target, const corbel_array& source, site_id site,
                      const corbel_array& indices = {}) noexcept;

}  // namespace corbel::rt::array
