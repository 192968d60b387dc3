/* Corbel's C ABI: all that the C++ headers stand on, for C11 programs and for compilers.
 *
 * Arguments come in one order. First is what the call makes, or else the object that it acts on. A target comes before
 * its source, a rank before the lists that it counts, and any other count after its list. The answer to a question
 * comes last, but for the site. A call on single elements takes a large handle by address, which is faster.
 *
 * `create` and `destroy` begin and end an object, `allocate` and `deallocate` a block, and `make` gives a plain value.
 *
 * A struct that starts with `size` may grow at its end. Set that to its sizeof, and zero the fields that you do not
 * use. A library that is older than the header refuses a struct that sets a field which it lacks, with
 * CORBEL_BAD_ARGUMENT, and leaves such fields alone in a struct that it fills in. */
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
#include "abi/wait_note.h"

#endif
