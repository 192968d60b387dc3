// A program that uses each name of the C++ interface, as it was at this release.
#pragma once

#include <corbel/corbel.hpp>
#include <source_location>
#include <stdexcept>
#include <string>

namespace tour {

// On any locale: the exception reaches the main task.
inline void expect(bool holds, std::source_location at = std::source_location::current()) {
  if (!holds) throw std::logic_error(std::string(at.file_name()) + ":" + std::to_string(at.line()) + " does not hold");
}

void memory_and_checks();
void tasks_and_loops();
void communication();
void arrays();
void kernels_and_gpus();

}  // namespace tour
