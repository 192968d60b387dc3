// Corbel's atomics in libfabric's words.
#pragma once

#include <corbel/abi/number.h>
#include <rdma/fi_atomic.h>

#include "rt/comm/access/atomic_word.hpp"

namespace corbel::rt::comm {

struct atomic_form {
  fi_datatype type;
  fi_op op;
};

// `is_atomic_on(op, type)` holds. Whatever does not depend on the meaning of the bits is done on unsigned integers: a
// NIC need not have more, a signed sum then wraps, and compare-and-swap tells -0.0 from 0.0 and finds a NaN.
constexpr atomic_form form_of(corbel_type type, corbel_op op) noexcept {
  const fi_datatype bits = size_of(type) == 4 ? FI_UINT32 : FI_UINT64;
  const bool is_float = type == CORBEL_FLOAT32 || type == CORBEL_FLOAT64;
  fi_datatype number = bits;
  if (is_float) number = type == CORBEL_FLOAT32 ? FI_FLOAT : FI_DOUBLE;
  if (type == CORBEL_INT32 || type == CORBEL_INT64) number = type == CORBEL_INT32 ? FI_INT32 : FI_INT64;
  switch (op) {
    case CORBEL_ADD:
      return {is_float ? number : bits, FI_SUM};
    case CORBEL_MIN:
      return {number, FI_MIN};
    case CORBEL_MAX:
      return {number, FI_MAX};
    case CORBEL_AND:
      return {bits, FI_BAND};
    case CORBEL_OR:
      return {bits, FI_BOR};
    case CORBEL_XOR:
      return {bits, FI_BXOR};
    case CORBEL_LOAD:
      return {bits, FI_ATOMIC_READ};
    case CORBEL_STORE:
      return {bits, FI_ATOMIC_WRITE};
    default:
      return {bits, FI_CSWAP};
  }
}

}  // namespace corbel::rt::comm
