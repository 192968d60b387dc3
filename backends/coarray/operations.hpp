// How the collective subroutines combine elements of each Fortran type.
#pragma once

#include <corbel/abi/team.h>

#include "backends/coarray/convert.hpp"

namespace corbel::caf {

// The program's function for CO_REDUCE, and how gfortran says that it must be called.
struct user_operation {
  void (*function)() = nullptr;
  int flags = 0;
};

struct operation {
  element_format format;  // whose kind is known only for characters
  user_operation user;
};

// Each points to `of`, which must outlive it. They refuse a type that cannot be told from the compiler's arguments.
// `op` is CORBEL_ADD, CORBEL_MIN or CORBEL_MAX.
corbel_reduction built_in_reduction(corbel_op op, operation& of);
corbel_reduction user_reduction(operation& of);

}  // namespace corbel::caf
