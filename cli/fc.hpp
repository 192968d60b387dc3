// `corbel fc`: gfortran, with the flags for coarrays on Corbel.
#pragma once

#include <string>
#include <vector>

namespace corbel::cli {

// Replaces this process by the compiler. The first argument may name another gfortran than the one on the PATH.
[[noreturn]] void become_fortran_compiler(std::vector<std::string> arguments);

}  // namespace corbel::cli
