// An array's variable is the site where it was made, so one that is made there again is the same variable.
#include "rt/array/statements.hpp"

#include <corbel/abi/statement.h>

#include <array>

#include "rt/array/share.hpp"
#include "rt/array/view.hpp"

namespace corbel::rt::array {

site_id variable_of(const array_name& name) noexcept {
  const array_record* const record = is_foreign(name) ? nullptr : find_array(name);
  return record != nullptr ? record->site : telemetry::unknown_site;
}

void begin_loop(statement& mark, share& over) {
  if (!task::trail::is_profiling()) [[likely]]
    return;
  // A serial `for` over local_indices() has neither a line nor variables to show.
  if (over.site() == telemetry::unknown_site && over.arrays().empty()) return;
  boost::container::small_vector<site_id, 16> written;
  boost::container::small_vector<site_id, 16> read;
  for (const loop_array& use : over.arrays()) {
    if (writes(use.intent)) written.push_back(use.array.record().site);
    if ((use.intent & CORBEL_IN) != 0) read.push_back(use.array.record().site);
  }
  mark.begin(statement_kind::loop, over.site(), {written.data(), written.size()}, {read.data(), read.size()});
}

void begin_assignment(statement& mark, const corbel_array& target, const corbel_array& source, site_id site,
                      const corbel_array& indices) noexcept {
  if (!task::trail::is_profiling()) [[likely]]
    return;
  mark.begin(statement_kind::assignment, site, std::array{variable_of(name_of(target))},
             std::array{variable_of(name_of(source)), variable_of(name_of(indices))});
}

}  // namespace corbel::rt::array

corbel_site corbel_array_variable(corbel_array array) noexcept {
  using namespace corbel::rt;
  return is_running() ? telemetry::handle_of(array::variable_of(array::name_in_force(array))) : nullptr;
}
