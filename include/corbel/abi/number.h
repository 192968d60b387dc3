/* The numbers that atomics and reductions work on. Include <corbel/corbel.h> instead of this file. */
#ifndef CORBEL_ABI_NUMBER_H
#define CORBEL_ABI_NUMBER_H

#include "status.h"

/* Integers wrap around, signed ones too. */
typedef int32_t corbel_type;
enum {
  CORBEL_INT32 = 1,
  CORBEL_INT64 = 2,
  CORBEL_FLOAT32 = 3,
  CORBEL_FLOAT64 = 4,
  CORBEL_UINT32 = 5,
  CORBEL_UINT64 = 6
};

/* And, or and xor are bitwise, and for integers only. */
typedef int32_t corbel_op;
enum {
  CORBEL_ADD = 1,
  CORBEL_MULTIPLY = 2, /* for reductions only */
  CORBEL_MIN = 3,
  CORBEL_MAX = 4,
  CORBEL_AND = 5,
  CORBEL_OR = 6,
  CORBEL_XOR = 7,
  /* For atomics only. A store that asks for the old value is an exchange. Compare-and-swap compares bits. */
  CORBEL_LOAD = 8,
  CORBEL_STORE = 9,
  CORBEL_COMPARE_SWAP = 10
};

#endif
