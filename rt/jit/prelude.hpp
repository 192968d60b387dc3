// What stands before a kernel in the source that is compiled at run time. It needs no header of Corbel's, so a host
// needs only the compiler.
#pragma once

#include <string>

#include "rt/jit/form.hpp"

namespace corbel::rt::jit {

struct prelude {
  std::string file_scope;    // #include lines, and the types that the body is given
  std::string kernel_scope;  // the names that CORBEL_KERNEL declares
};

// Has only the headers that the kernel's words call for, since they take longer to compile than most kernels.
prelude prelude_for(const kernel_form& form, bool is_exact);

}  // namespace corbel::rt::jit
