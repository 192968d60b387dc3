// The atomic subroutines. ATOMIC_INT_KIND and ATOMIC_LOGICAL_KIND are 4.
#include <corbel/abi/atomic.h>

#include "backends/coarray/blame.hpp"
#include "backends/coarray/coarray.hpp"
#include "backends/coarray/team.hpp"

namespace corbel::caf {
namespace {

constexpr std::intptr_t lowest_address = 65536;

struct atom {
  const void* token;
  std::ptrdiff_t offset;
  int image;
  int kind;
};

[[gnu::always_inline]] inline void apply_atomic(const statement& what, const atom& at, corbel_op op,
                                                const void* operand, const void* expected, void* before) noexcept {
  const blamed_access blame(op != CORBEL_LOAD ? at.token : nullptr, at.token, what.site);
  execute(what, [&] {
    if (at.kind != 4) refuse("atomics of kind %d are not supported", at.kind);
    if (op == CORBEL_COMPARE_SWAP && reinterpret_cast<std::intptr_t>(expected) < lowest_address) {
      refuse("gfortran passed the value of COMPARE= for its address\n  Put that expression in a variable.");
    }
    const coarray& holder = coarray_of(at.token);
    // The offset is then from the start of the innermost component, which is not named.
    if (holder.has_component_tokens) {
      refuse(
          "gfortran does not convey where an atom is in a type with allocatable or pointer components\n"
          "  Make the atom a coarray of its own.");
    }
    const corbel_gptr word = holder.at(selected_or_own_locale(at.image, what), at.offset, 4);
    if (op == CORBEL_ADD && before != nullptr)
      return check(corbel_fetch_add(word, CORBEL_INT32, operand, before, what.site));
    check(corbel_atomic(word, CORBEL_INT32, op, operand, expected, before, CORBEL_BLOCKING, what.site));
  });
}

}  // namespace

CAF_ENTRY void _gfortran_caf_atomic_define(const void* token, std::ptrdiff_t offset, int image, const void* value,
                                           int* stat, int /*type*/, int kind) noexcept {
  apply_atomic({"ATOMIC_DEFINE", CAF_CALLER, stat}, {token, offset, image, kind}, CORBEL_STORE, value, nullptr,
               nullptr);
}

CAF_ENTRY void _gfortran_caf_atomic_ref(const void* token, std::ptrdiff_t offset, int image, void* value, int* stat,
                                        int /*type*/, int kind) noexcept {
  apply_atomic({"ATOMIC_REF", CAF_CALLER, stat}, {token, offset, image, kind}, CORBEL_LOAD, nullptr, nullptr, value);
}

CAF_ENTRY void _gfortran_caf_atomic_cas(const void* token, std::ptrdiff_t offset, int image, void* old,
                                        const void* compare, const void* value, int* stat, int /*type*/,
                                        int kind) noexcept {
  apply_atomic({"ATOMIC_CAS", CAF_CALLER, stat}, {token, offset, image, kind}, CORBEL_COMPARE_SWAP, value, compare,
               old);
}

CAF_ENTRY void _gfortran_caf_atomic_op(int operation, const void* token, std::ptrdiff_t offset, int image,
                                       const void* value, void* old, int* stat, int /*type*/, int kind) noexcept {
  // gfortran numbers them from 1. Corbel refuses the operation 0.
  constexpr corbel_op ops[] = {0, CORBEL_ADD, CORBEL_AND, CORBEL_OR, CORBEL_XOR};
  const corbel_op op = operation >= 1 && operation <= 4 ? ops[operation] : 0;
  apply_atomic({"an atomic subroutine", CAF_CALLER, stat}, {token, offset, image, kind}, op, value, nullptr, old);
}

}  // namespace corbel::caf
