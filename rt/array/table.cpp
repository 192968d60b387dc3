// The ownership table, and the error for a name that is not in it.
#include "rt/array/table.hpp"

#include <fmt/core.h>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::array {

constinit comm::name_table<array_entry> arrays;

std::string describe_array(site_id made_at) {
  return fmt::format("array \"{}\"", printable(telemetry::site_of(made_at).name));
}

corbel_status fail_not_alive(const array_name& name, site_id used_at) noexcept {
  return guarded([&] {
    if (name.generation == 0) {
      return fail(CORBEL_BAD_ARGUMENT, fmt::format("an array that was moved from, or a ref to no array, was used at {}",
                                                   telemetry::describe_site(used_at)));
    }
    const site_id made_at = telemetry::find_site(name.site_hash).value_or(telemetry::other_sites);
    return fail(
        CORBEL_USE_AFTER_SCOPE,
        fmt::format("{} was used after its scope ended\n  created at {}, used at {}\n"
                    "  A ref or slice does not keep an array alive. Join the task before the array's scope ends.",
                    describe_array(made_at), telemetry::describe_site(made_at), telemetry::describe_site(used_at)));
  });
}

}  // namespace corbel::rt::array
