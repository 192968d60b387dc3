// Binds a peer's threads to cores, as Corbel binds its workers.
#pragma once

#include <sched.h>

#include <cstddef>
#include <fstream>
#include <string>
#include <vector>

#include "bench/support/measure.hpp"

namespace bench {

// Make it before any thread is bound, since a new thread inherits its maker's binding.
class cores {
 public:
  cores() {
    cpu_set_t allowed;
    require(sched_getaffinity(0, sizeof allowed, &allowed) == 0, "the cpuset can be read");
    std::vector<bool> core_taken(CPU_SETSIZE);
    for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (!CPU_ISSET(cpu, &allowed)) continue;
      std::size_t first_sibling = cpu;
      std::ifstream("/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/thread_siblings_list") >>
          first_sibling;
      if (!core_taken.at(first_sibling)) cpus_.push_back(cpu);
      core_taken.at(first_sibling) = true;
    }
  }

  void bind_this_thread(int index) const {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpus_[static_cast<std::size_t>(index) % cpus_.size()], &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0, "a thread can be bound");
  }

 private:
  std::vector<std::size_t> cpus_;  // one of each physical core
};

}  // namespace bench
