// An array becomes resident when each of its records takes another generation: see rt/array/table.hpp.
#include "rt/gpu/loop/residence.hpp"

#include <corbel/abi/gpu_loop.h>

#include <cstring>
#include <map>
#include <memory>
#include <mutex>

#include "rt/array/outcome.hpp"
#include "rt/array/statements.hpp"
#include "rt/base/bytes.hpp"
#include "rt/base/log.hpp"
#include "rt/comm/call/remote.hpp"

namespace corbel::rt::gpu {
namespace {

using array::array_name;
using array::array_record;

struct residents {
  std::mutex guard;
  std::map<const array_record*, std::unique_ptr<cell_list>> cells;  // made by the first loop that has a GPU
};

// Never destroyed: the process may exit while an array is resident.
residents& all_residents() {
  static auto* const instance = new residents;
  return *instance;
}

std::unique_ptr<cell_list> take_cells(const array_record& record) {
  const std::lock_guard hold(all_residents().guard);
  auto taken = all_residents().cells.extract(&record);
  return taken ? std::move(taken.mapped()) : nullptr;
}

array_name name_in(const void* argument, std::size_t bytes) {
  return byte_reader({static_cast<const char*>(argument), bytes}).value<array_name>();
}

failure in_use(const array_record& record, site_id site, std::string_view deed) {
  return array::misuse_of(record, site, CORBEL_BAD_STATE,
                          array::describe_array(record.site) + " is in use, so it cannot " + std::string(deed),
                          "Join the tasks that use it first.");
}

corbel_status enter_own_part(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return array::attempt([&] {
    const array_name name = name_in(argument, bytes);
    const site_id site = comm::site_of_call(reply);
    array_record* const record = array::find_array(name);
    // Sequentially consistent, as in `retire`: a user that starts now either finds it resident, or is seen here.
    std::uint64_t expected = name.generation;
    if (record == nullptr ||
        !record->generation.compare_exchange_strong(expected, array::resident_name(name).generation)) {
      array::throw_not_alive(name, site);
    }
    if (record->users.load() == 0) return;
    record->generation.store(name.generation);
    throw in_use(*record, site, "become resident");
  });
}

corbel_status enter_unless_creator(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  array_name name;
  std::memcpy(&name, argument, sizeof name);
  return array::was_made_here(name) ? CORBEL_OK : enter_own_part(argument, bytes, reply);
}

// A locale on which it did not become resident has nothing to do.
corbel_status leave_own_part(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return array::attempt([&] {
    const array_name name = name_in(argument, bytes);
    array_record* const record = array::find_array(array::resident_name(name));
    if (record == nullptr) return;
    const std::unique_ptr<cell_list> cells = take_cells(*record);
    // Sequentially consistent, as above. Whoever finds the array before the copies have ended races with its scope.
    record->generation.store(name.generation);
    if (!cells) return;
    if (record->users.load() != 0) {
      fatal({"the residence of ", array::describe_array(record->site), " ended while a loop was using it\n",
             "  Join the tasks that use it first."});
    }
    for (cell& each : cells->all()) each.bring_home(box_set(each.whole), nullptr, comm::site_of_call(reply));
  });
}

corbel_status on_each_record(const array_name& name, corbel_remote_fn body, site_id site, site_id variable) noexcept {
  const bool is_local = array::is_local(name);
  return comm::on_range(is_local ? process.locale : 0, is_local ? 1 : process.locales,
                        {body, bytes_of(name), site, variable}, nullptr, nullptr);
}

void reside(const array_name& name, site_id site) {
  site_id variable = telemetry::unknown_site;
  {
    const array::held_array held(name, site);
    if (array::is_foreign(name) || held.record().objects != nullptr || is_resident(held)) {
      throw held.misuse(CORBEL_BAD_ARGUMENT, held.describe() + " cannot be resident",
                        "Its elements must be plain, and a local array must be this locale's.");
    }
    variable = held.record().site;
  }
  // The creator's record decides between two callers, so that the one that fails has nothing to undo.
  array::require_ok(comm::on_range(static_cast<int>(name.creator), 1, {enter_own_part, bytes_of(name), site, variable},
                                   nullptr, nullptr));
  try {
    array::require_ok(on_each_record(name, enter_unless_creator, site, variable));
  } catch (...) {
    on_each_record(name, leave_own_part, site, variable);
    throw;
  }
}

void release(const array_name& name, site_id site) {
  const array_record* const record = array::find_array(array::resident_name(name));
  if (record == nullptr || (name.generation & array::resident_bit) != 0) {
    const array::held_array held(name, site);
    throw held.misuse(CORBEL_BAD_STATE, held.describe() + " is not resident under this name");
  }
  if (record->users.load() != 0) throw in_use(*record, site, "leave the GPUs");
  const site_id variable = record->site;
  array::statement mark;
  if (task::trail::is_profiling()) mark.begin(array::statement_kind::assignment, site, {&variable, 1});
  array::require_ok(on_each_record(name, leave_own_part, site, variable));
}

}  // namespace

cell_list& resident_cells(const array::held_array& of) {
  devices();  // which may block, and so must not be under the lock
  const std::lock_guard hold(all_residents().guard);
  std::unique_ptr<cell_list>& found = all_residents().cells[&of.record()];
  if (!found) found = std::make_unique<cell_list>(of);
  return *found;
}

}  // namespace corbel::rt::gpu

using namespace corbel::rt;

corbel_status corbel_gpu_reside(corbel_array array, corbel_site site) noexcept {
  return array::attempt("a gpu_residence", [&] { gpu::reside(array::name_of(array), telemetry::id_of(site)); });
}

corbel_status corbel_gpu_release(corbel_array array, corbel_site site) noexcept {
  return array::attempt("a gpu_residence", [&] { gpu::release(array::name_of(array), telemetry::id_of(site)); });
}

corbel_array corbel_gpu_operand_array(corbel_array array) noexcept {
  return array::handle_of(array::name_in_force(array));
}
