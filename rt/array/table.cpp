// The ownership tables, and the errors that name an array.
#include "rt/array/table.hpp"

#include <fmt/core.h>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::array {

constinit comm::name_table<local_record> local_arrays;
constinit comm::name_table<spread_record> spread_arrays;

namespace {

failure failure_between(site_id made_at, site_id used_at, corbel_status status, std::string_view problem,
                        std::string_view remedy) {
  return {status, fmt::format("{}\n  created at {}, used at {}{}{}", problem, telemetry::describe_site(made_at),
                              telemetry::describe_site(used_at), remedy.empty() ? "" : "\n  ", remedy)};
}

}  // namespace

std::string describe_array(site_id made_at) {
  return fmt::format("array \"{}\"", printable(telemetry::site_of(made_at).name));
}

failure misuse_of(const array_record& array, site_id used_at, corbel_status status, std::string_view problem,
                  std::string_view remedy) {
  return failure_between(array.site, used_at, status, problem, remedy);
}

void throw_not_alive(const array_name& name, site_id used_at) {
  if (name.generation == 0) {
    throw failure(CORBEL_BAD_ARGUMENT, fmt::format("an array that was moved from, or a ref to no array, was used at {}",
                                                   telemetry::describe_site(used_at)));
  }
  const site_id made_at = telemetry::find_site(name.site_hash).value_or(telemetry::other_sites);
  if ((name.generation & resident_bit) == 0 && find_array(resident_name(name)) != nullptr) {
    throw failure_between(made_at, used_at, CORBEL_BAD_STATE, describe_array(made_at) + " is resident on the GPUs",
                          "Only a forall with a cpu_share and a kernel can use it. End its gpu_residence first.");
  }
  throw failure_between(made_at, used_at, CORBEL_USE_AFTER_SCOPE,
                        describe_array(made_at) + " was used after its scope ended",
                        "A ref or slice does not keep an array alive. Join the task before the array's scope ends.");
}

}  // namespace corbel::rt::array
