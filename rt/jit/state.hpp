// Finding what would set a kernel's two versions apart: above all a variable that is not a parameter, of which a
// variant would have a copy of its own.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rt/jit/form.hpp"

namespace corbel::rt::jit {

// Each returns why the kernel can have no variant, as the text of a kernel_refused.

// The text shows a static variable even if the compiler would work out its value, and leave no symbol.
std::optional<std::string> objection_to_text(const kernel_form& form);

// The symbols of a variant show the variables of its headers too. `library` is the ELF file.
std::optional<std::string> objection_to_library(std::string_view library);

}  // namespace corbel::rt::jit
