/* Corbel's C ABI: all that the C++ headers stand on, for C11 programs and for compilers. */
#ifndef CORBEL_CORBEL_H
#define CORBEL_CORBEL_H

#include "abi/aggregate.h"
#include "abi/array.h"
#include "abi/array_file.h"
#include "abi/array_loop.h"
#include "abi/atomic.h"
#include "abi/call_site.h"
#include "abi/checker.h"
#include "abi/comm.h"
#include "abi/domain.h"
#include "abi/ending.h"
#include "abi/gather.h"
#include "abi/gptr.h"
#include "abi/gpu.h"
#include "abi/gpu_loop.h"
#include "abi/job.h"
#include "abi/kernel.h"
#include "abi/loop.h"
#include "abi/mapping.h"
#include "abi/memory.h"
#include "abi/number.h"
#include "abi/per_locale.h"
#include "abi/remote.h"
#include "abi/site.h"
#include "abi/statement.h"
#include "abi/status.h"
#include "abi/sync.h"
#include "abi/task.h"
#include "abi/team.h"

#endif
