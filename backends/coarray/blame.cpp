// All images allocate in the same order, so they give the same numbers.
#include "backends/coarray/blame.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "backends/coarray/coarray.hpp"

namespace corbel::caf {
namespace {

corbel_site variable_of_token(const void* token) noexcept {
  // A component's token has its top bit set.
  return reinterpret_cast<std::intptr_t>(token) > 0 ? static_cast<const coarray*>(token)->name : nullptr;
}

}  // namespace

const int* const profiling = corbel_profiling();

corbel_site variable_for(const void* call, corbel_site site) {
  static constinit std::mutex mutex;
  // Never destroyed: an exit handler may still allocate.
  static auto& calls_of_line = *new std::map<corbel_site, std::vector<const void*>>;
  const std::lock_guard hold(mutex);
  std::vector<const void*>& calls = calls_of_line[site];
  if (std::ranges::count(calls, call) == 0) calls.push_back(call);
  const auto earlier = std::ranges::find(calls, call) - calls.begin();
  return corbel_site_named(site, earlier == 0 ? "coarray" : ("coarray " + std::to_string(earlier + 1)).c_str());
}

void blamed_access::begin(corbel_statement& storage, const void* written, const void* read, corbel_site site) noexcept {
  const corbel_site target = variable_of_token(written);
  const corbel_site source = variable_of_token(read);
  corbel_statement_begin(&storage, &target, 1, &source, 1, site);
}

}  // namespace corbel::caf
