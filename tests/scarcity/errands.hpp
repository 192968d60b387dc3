// Small pieces of a program's work after its start, for a job of two or more locales.
#pragma once

#include <functional>
#include <string_view>

namespace corbel::test {

// Ends the process with a status that no error of Corbel's has.
void require(bool holds, const char* what);

// Does the work and checks its result, or throws. It can be run again after either.
using errand = std::function<void()>;

// Makes what that errand needs, and calls `use` with it. False if there is none of that name.
bool with_errand(std::string_view name, const std::function<void(const errand&)>& use);

}  // namespace corbel::test
