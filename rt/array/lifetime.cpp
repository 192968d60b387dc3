// Creating and destroying an array on every locale, down the tree.
#include <corbel/abi/loop.h>
#include <corbel/abi/memory.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "rt/array/table.hpp"
#include "rt/base/bytes.hpp"
#include "rt/base/log.hpp"
#include "rt/comm/access/rma.hpp"
#include "rt/comm/call/remote.hpp"
#include "rt/mem/huge_pages.hpp"

namespace corbel::rt::array {
namespace {

// Below this, waking the workers costs more than it gains.
constexpr std::size_t least_parallel_fill = std::size_t{256} << 10U;

struct blueprint {
  array_name name;
  distribution layout;
  std::size_t element_bytes;
};

byte_reader reader_of(const void* argument, std::size_t bytes) noexcept {
  return byte_reader({static_cast<const char*>(argument), bytes});
}

struct filling {
  std::byte* part;
  std::size_t element_bytes;
  std::string_view element;  // empty for zeros
};

corbel_status fill_chunk(void* context, std::int64_t first, std::int64_t last) noexcept {
  const auto& fill = *static_cast<const filling*>(context);
  std::byte* const start = fill.part + static_cast<std::size_t>(first) * fill.element_bytes;
  const std::size_t bytes = static_cast<std::size_t>(last - first) * fill.element_bytes;
  mem::prefer_huge_pages(start, bytes);
  if (fill.element.empty()) {
    std::memset(start, 0, bytes);
    return CORBEL_OK;
  }
  // Copies of what is filled so far, doubling up to a block that stays in the first-level cache.
  std::memcpy(start, fill.element.data(), fill.element_bytes);
  for (std::size_t done = fill.element_bytes, block = done; done < bytes;) {
    const std::size_t step = std::min(block, bytes - done);
    std::memcpy(start + done, start, step);
    done += step;
    if (block < 8192) block = done;
  }
  return CORBEL_OK;
}

// The workers write the chunks that later loops will give them, so that each page is on the NUMA node that uses it.
corbel_status first_touch(filling fill, std::int64_t count, corbel_site site) noexcept {
  if (static_cast<std::size_t>(count) * fill.element_bytes < least_parallel_fill) return fill_chunk(&fill, 0, count);
  return corbel_forall(0, count, fill_chunk, &fill, site);
}

corbel_status make_part(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return guarded([&]() -> corbel_status {
    byte_reader request = reader_of(argument, bytes);
    const auto plan = request.value<blueprint>();
    array_entry& entry = arrays.entry_for(plan.name);
    entry.layout = plan.layout;
    entry.element_bytes = plan.element_bytes;
    entry.site = comm::site_of_call(reply);
    entry.part = nullptr;
    entry.parts.resize(static_cast<std::size_t>(process.locales));
    // Release: publishes the fields. From here on `free_part` undoes whatever was done.
    entry.generation.store(plan.name.generation, std::memory_order_release);

    const std::int64_t count = size_of(plan.layout.owned_by(process.locale));
    if (count == 0) return CORBEL_OK;
    const corbel_site site = telemetry::handle_of(entry.site);
    const std::size_t alignment = std::max<std::size_t>(64, plan.element_bytes & (~plan.element_bytes + 1));
    void* part = nullptr;
    corbel_status status =
        corbel_allocate_aligned(&part, static_cast<std::size_t>(count) * plan.element_bytes, alignment, site);
    entry.part = static_cast<std::byte*>(part);
    if (status == CORBEL_OK) status = first_touch({entry.part, plan.element_bytes, request.rest()}, count, site);
    const corbel_gptr global = comm::to_global(part);
    return status == CORBEL_OK ? corbel_reply_write(reply, &global, sizeof global) : status;
  });
}

corbel_status note_part(void* parts, int locale, const void* data, std::size_t bytes) noexcept {
  return guarded([&] {
    static_cast<corbel_gptr*>(parts)[locale] = reader_of(data, bytes).value<corbel_gptr>();
    return CORBEL_OK;
  });
}

corbel_status learn_parts(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return guarded([&] {
    byte_reader request = reader_of(argument, bytes);
    for (corbel_gptr& part : arrays.entry_for(request.value<array_name>()).parts) part = request.value<corbel_gptr>();
    return CORBEL_OK;
  });
}

corbel_status free_part(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return guarded([&] {
    const auto name = reader_of(argument, bytes).value<array_name>();
    array_entry* const entry = find_array(name);
    // Sequentially consistent: a loop that starts now either finds the array gone, or is seen here.
    if (entry == nullptr || entry->generation.exchange(0) != name.generation) return CORBEL_OK;
    if (entry->running_loops.load() != 0) {
      fatal({"the scope of ", describe_array(entry->site), " ended while a loop over it was running\n  created at ",
             telemetry::describe_site(entry->site),
             "\n  Join the task that runs the loop before the array's scope ends."});
    }
    corbel_deallocate(entry->part);
    return CORBEL_OK;
  });
}

corbel_status reuse_slot(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return guarded([&] {
    arrays.give_back(reader_of(argument, bytes).value<array_name>());
    return CORBEL_OK;
  });
}

corbel_status destroy(const array_name& name, site_id site, site_id array) noexcept {
  const corbel_status status =
      comm::on_range(0, process.locales, {free_part, bytes_of(name), site, array}, nullptr, nullptr);
  if (status != CORBEL_OK) return status;
  return comm::on_range(static_cast<int>(name.creator), 1, {reuse_slot, bytes_of(name), site, array}, nullptr, nullptr);
}

// Two passes: each locale makes its part, then each learns where the others' are. After that no access needs to ask.
corbel_status build(const blueprint& plan, const void* fill, site_id site) {
  byte_writer first;
  first.value(plan).raw({static_cast<const char*>(fill), fill != nullptr ? plan.element_bytes : 0});
  std::vector<corbel_gptr> parts(static_cast<std::size_t>(process.locales));
  const corbel_status status =
      comm::on_range(0, process.locales, {make_part, first.view(), site, site}, note_part, parts.data());
  if (status != CORBEL_OK) return status;

  byte_writer second;
  second.value(plan.name);
  for (const corbel_gptr& part : parts) second.value(part);
  return comm::on_range(0, process.locales, {learn_parts, second.view(), site, site}, nullptr, nullptr);
}

}  // namespace
}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_array_create(corbel_array* array, const corbel_domain* domain, size_t element_bytes,
                                  const void* fill, corbel_site site) noexcept {
  *array = {};
  if (!is_running()) return fail_not_running("corbel_array_create");
  if (element_bytes == 0) return fail(CORBEL_BAD_ARGUMENT, "an array's elements must have at least one byte");
  return guarded([&]() -> corbel_status {
    const site_id made_at = telemetry::id_of(site);
    if (const corbel_status refused = comm::may_call_all(made_at); refused != CORBEL_OK) return refused;
    const distribution layout = distribution_of(domain);
    if (std::int64_t bytes = 0; __builtin_mul_overflow(size_of(layout.indices), element_bytes, &bytes)) {
      return fail(CORBEL_NO_MEMORY, fmt::format("{} at {} would have more than 2^63 bytes", describe_array(made_at),
                                                telemetry::describe_site(made_at)));
    }
    const blueprint plan{arrays.new_name(made_at), layout, element_bytes};
    const corbel_status status = guarded([&] { return build(plan, fill, made_at); });
    if (status == CORBEL_OK) {
      *array = std::bit_cast<corbel_array>(plan.name);
      return CORBEL_OK;
    }
    error_ptr cause = take_error(status);
    destroy(plan.name, made_at, made_at);
    return raise(std::move(cause));
  });
}

corbel_status corbel_array_destroy(corbel_array array, corbel_site site) noexcept {
  if (!is_running()) return fail_not_running("corbel_array_destroy");
  const array_entry* const entry = find_array(name_of(array));
  if (entry == nullptr) return fail_not_alive(name_of(array), telemetry::id_of(site));
  if (const corbel_status refused = comm::may_free_on_all(telemetry::id_of(site)); refused != CORBEL_OK) return refused;
  return destroy(name_of(array), telemetry::id_of(site), entry->site);
}
