// The compiler's unwinder does this, since it knows where each frame has saved its caller's registers.
#include "rt/leakcheck/scan/starting_point.hpp"

#include <unwind.h>

#include <cstddef>

namespace corbel::rt::leakcheck {
namespace {

// By their DWARF numbers.
#if defined(__x86_64__)
constexpr std::array preserved_registers{3, 6, 12, 13, 14, 15};
#elif defined(__aarch64__)
// x19 to x29, and d8 to d15, where a compiler that is short of the others may keep a pointer.
constexpr std::array preserved_registers{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79};
#else
constexpr std::array<int, 0> preserved_registers{};
#endif

struct point_search {
  std::uintptr_t entry;
  std::uintptr_t exit;
  std::uintptr_t callee = 0;  // the function of the frame before
  starting_point found = {};
};

_Unwind_Reason_Code consider_frame(_Unwind_Context* frame, void* state) {
  auto& search = *static_cast<point_search*>(state);
  const bool calls_exit = search.callee == search.exit && search.exit != 0;
  if (search.found.sp == 0 || calls_exit || search.callee == search.entry) {
    search.found.sp = _Unwind_GetCFA(frame);
    search.found.is_exiting = calls_exit;
    for (std::size_t index = 0; index < preserved_registers.size(); ++index) {
      search.found.registers[index] = _Unwind_GetGR(frame, preserved_registers[index]);
    }
  }
  search.callee = _Unwind_GetRegionStart(frame);
  return _URC_NO_REASON;
}

}  // namespace

starting_point find_starting_point(const void* entry, const void* exit) noexcept {
  if (preserved_registers.empty()) return {};
  point_search search{reinterpret_cast<std::uintptr_t>(entry), reinterpret_cast<std::uintptr_t>(exit)};
  _Unwind_Backtrace(consider_frame, &search);
  return search.found;
}

}  // namespace corbel::rt::leakcheck
