// Which gfortran compiled the program. Some calls changed their arguments and kept their names.
#pragma once

namespace corbel::caf {

// Finds out, once. `code` is an address in the program's Fortran. Refuses a version that is not supported.
void identify_compiler(const void* code);

// The major version, or 0 if the program does not tell.
int compiler_version() noexcept;

// Whether it is 16 or later. Refuses if that cannot be told, so ask only where the answer matters.
bool has_calls_of_16();

}  // namespace corbel::caf
