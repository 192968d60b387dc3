// The cases of every rule, as one file, since parsing corbel.hpp takes seconds. They are never built or run.
//
// A comment "finds RULE `TEXT`" expects a finding that starts where TEXT first stands on its line. Any other finding
// fails the test, so each line without such a comment is a near miss.
#include <poll.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <condition_variable>
#include <corbel/corbel.hpp>
#include <fstream>
#include <future>
#include <iostream>
#include <map>
#include <mutex>
#include <random>
#include <sstream>
#include <thread>

#include "libraries.inc"

using namespace corbel;
using namespace std::chrono_literals;

constexpr index_t n = 100;
constexpr range all{0, n};

void use(auto&&...) {}

#include "array-in-loop.inc"
#include "blocking-call.inc"
#include "bodies.inc"
#include "element-access.inc"
#include "gpu-pointer.inc"
#include "index-modified.inc"
#include "indirection.inc"
#include "jit-kernels.inc"
#include "kernel-allocation.inc"
#include "kernel-container.inc"
#include "kernel-io.inc"
#include "member-chain.inc"
#include "nested-parallelism.inc"
#include "outlives-array.inc"
#include "shared-write.inc"
#include "std-mutex.inc"
#include "travelling-global.inc"
#include "unused-reduction.inc"
#include "wait-in-loop.inc"
