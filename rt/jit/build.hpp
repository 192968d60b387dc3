// From a variant of a kernel to code that is loaded: out of the cache, or through the compiler into it.
#pragma once

#include <corbel/abi/kernel.h>

#include <stdexcept>
#include <string>

#include "rt/base/options.hpp"
#include "rt/jit/cache.hpp"
#include "rt/jit/compiler.hpp"
#include "rt/jit/source.hpp"

namespace corbel::rt::jit {

// The kernel is at fault, and not the compiler or the cache. The text follows "THE KERNEL is not specialised: ".
struct kernel_refused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Each call throws a failure if the compiler or the cache is of no use, and job_ended once `stop` is readable.
class builder {
 public:
  builder(const jit_options& chosen, std::string job, int stop);

  // May also throw kernel_refused.
  corbel_kernel_code build(const kernel_form& form, const specialisation& wanted) const;

 private:
  struct recipe {
    std::vector<std::string> command;
    std::string source;
    std::string key;
    std::string digest;
  };

  [[nodiscard]] corbel_kernel_code load_if_current(const recipe& wanted) const;
  [[nodiscard]] corbel_kernel_code compile(const kernel_form& form, const recipe& wanted) const;
  // Throws what another locale of this job has found.
  void repeat_failure(const recipe& wanted) const;

  kernel_cache cache_;
  compiler compiler_;
  math_mode math_;
  std::string job_;
  int stop_;
};

}  // namespace corbel::rt::jit
