// The mixes. Each runs on any locale, beside any others, checks its own results, and frees all that it made.
#pragma once

#include <corbel/team.hpp>
#include <string_view>

#include "tests/soak/dice.hpp"

namespace soak {

struct step {
  word seed;
  corbel::team everyone;  // all locales, in a team that no other mix uses meanwhile
};

void mix_task_tree(step given);
void mix_synchronisation(step given);
void mix_transfers(step given);
void mix_collectives(step given);
void mix_dense_arrays(step given);
void mix_halos(step given);
void mix_irregular(step given);
void mix_sparse_array(step given);
void mix_per_locale(step given);

// Does what one of the driver's detectors must find. False if there is no such fault.
bool plant_fault(std::string_view name);

}  // namespace soak
