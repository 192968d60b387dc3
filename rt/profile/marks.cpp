// The statements that a program or a compiler marks.
#include <corbel/abi/statement.h>

#include <boost/container/small_vector.hpp>
#include <memory>
#include <new>

#include "rt/task/trail/statement.hpp"

namespace corbel::rt::profile {
namespace {

using marked = task::trail::statement;
static_assert(sizeof(marked) <= sizeof(corbel_statement) && alignof(marked) <= alignof(corbel_statement));
static_assert(sizeof(task::trail::profiling) == sizeof(int));

class variable_list {
 public:
  variable_list(const corbel_site* sites, std::size_t count) {
    for (const corbel_site each : std::span(sites, sites != nullptr ? count : 0))
      ids_.push_back(telemetry::id_of(each));
  }
  [[nodiscard]] std::span<const telemetry::site_id> ids() const noexcept { return {ids_.data(), ids_.size()}; }

 private:
  boost::container::small_vector<telemetry::site_id, 32> ids_;
};

}  // namespace
}  // namespace corbel::rt::profile

void corbel_statement_begin(corbel_statement* statement, const corbel_site* writes, size_t write_count,
                            const corbel_site* reads, size_t read_count, corbel_site site) noexcept {
  using namespace corbel::rt;
  auto* const mark = new (statement) profile::marked;
  if (!task::trail::is_profiling()) return;
  try {
    mark->begin(task::trail::statement_kind::region, telemetry::id_of(site),
                profile::variable_list(writes, write_count).ids(), profile::variable_list(reads, read_count).ids());
  } catch (const std::exception&) {
    // Ignored: the program must not fail for its profile's sake.
  }
}

void corbel_statement_end(corbel_statement* statement) noexcept {
  std::destroy_at(std::launder(reinterpret_cast<corbel::rt::profile::marked*>(statement)));
}

const int* corbel_profiling() noexcept { return reinterpret_cast<const int*>(&corbel::rt::task::trail::profiling); }
