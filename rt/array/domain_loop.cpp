// A loop over a domain: one spawn down the tree to its owners, and a local loop on each.
#include <corbel/abi/loop.h>
#include <fmt/core.h>

#include <boost/container/small_vector.hpp>
#include <span>

#include "rt/array/access.hpp"
#include "rt/base/bytes.hpp"
#include "rt/comm/call/code.hpp"
#include "rt/comm/call/remote.hpp"

namespace corbel::rt::array {
namespace {

// The message is this, the body's argument, and the uses. Its size keeps the argument aligned.
struct alignas(16) loop_header {
  distribution layout;
  comm::code_ref body;
  std::uint64_t argument_bytes;
  std::uint64_t whole_locales;
};

bool holds(corbel_range outer, corbel_range inner) noexcept {
  return size_of(inner) == 0 || (inner.first >= outer.first && inner.last <= outer.last);
}

bool is_aligned(const distribution& loop, const distribution& array) noexcept {
  if (loop.origin == array.origin && loop.share == array.share && loop.longer == array.longer) {
    return holds(array.indices, loop.indices);
  }
  for (int locale = 0; locale < loop.locales; ++locale) {
    if (!holds(array.owned_by(locale), loop.owned_by(locale))) return false;
  }
  return true;
}

corbel_status check_use(const corbel_array_use& use, const distribution& loop, site_id site) {
  const array_entry* const entry = find_array(name_of(use.array));
  if (entry == nullptr) return fail_not_alive(name_of(use.array), site);
  if (is_aligned(loop, entry->layout)) return check_intent(use.intent);
  const bool has_indices = holds(entry->layout.indices, loop.indices);
  return fail(
      CORBEL_BAD_ARGUMENT,
      fmt::format(
          "{} is not aligned with the loop at {}: {}\n  The loop is over {}. The array has {}, and was created at {}.\n"
          "  Loop over the array's domain or a slice of it, or reach the array through get and put.",
          describe_array(entry->site), telemetry::describe_site(site),
          has_indices ? "it has some of the loop's indices on other locales" : "it lacks some of the loop's indices",
          format_range(loop.indices), format_range(entry->layout.indices), telemetry::describe_site(entry->site)));
}

// The arrays of a loop that is running on this locale.
class arrays_in_use {
 public:
  arrays_in_use() = default;
  arrays_in_use(const arrays_in_use&) = delete;
  arrays_in_use& operator=(const arrays_in_use&) = delete;
  ~arrays_in_use() {
    for (array_entry* const entry : entries_) --entry->running_loops;
  }

  bool add(const array_name& name) {
    array_entry* const entry = find_array(name);
    if (entry == nullptr) return false;
    entries_.push_back(entry);
    // Sequentially consistent: an end of the array's scope either sees this loop, or is seen here.
    ++entry->running_loops;
    if (entry->generation.load() != name.generation) return false;
    views_.push_back(view_of(*entry));
    return true;
  }

  [[nodiscard]] const corbel_view* views() const noexcept { return views_.data(); }

 private:
  boost::container::small_vector<array_entry*, 8> entries_;
  boost::container::small_vector<corbel_view, 8> views_;
};

struct local_loop {
  corbel_domain_fn body;
  std::string_view argument;
  const corbel_view* views;
  corbel_site site;

  corbel_status run(corbel_range chunk, corbel_reply* reply) const {
    return body(argument.data(), argument.size(), &chunk, views, reply, site);
  }
};

corbel_status run_chunk(void* loop, std::int64_t first, std::int64_t last) {
  return static_cast<const local_loop*>(loop)->run({first, last}, nullptr);
}

corbel_status run_on_owner(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return guarded([&]() -> corbel_status {
    byte_reader request({static_cast<const char*>(argument), bytes});
    const auto header = request.value<loop_header>();
    const std::string_view body_argument = request.raw(header.argument_bytes);
    const site_id site = comm::site_of_call(reply);
    arrays_in_use arrays;
    while (!request.rest().empty()) {
      const auto name = request.value<array_name>();
      if (!arrays.add(name)) return fail_not_alive(name, site);
    }
    local_loop loop{reinterpret_cast<corbel_domain_fn>(comm::from_code(header.body)), body_argument, arrays.views(),
                    telemetry::handle_of(site)};
    const corbel_range owned = header.layout.owned_by(process.locale);
    return header.whole_locales != 0 ? loop.run(owned, reply)
                                     : corbel_forall(owned.first, owned.last, run_chunk, &loop, loop.site);
  });
}

corbel_status spawn_on_owners(const corbel_domain_loop& loop, site_id site) {
  const distribution layout = distribution_of(loop.domain);
  byte_writer request;
  request.value(loop_header{layout, comm::to_code(reinterpret_cast<const void*>(loop.body)), loop.argument_bytes,
                            loop.whole_locales != 0 ? 1U : 0U});
  request.raw({static_cast<const char*>(loop.argument), loop.argument_bytes});
  for (const corbel_array_use& use : std::span(loop.uses, loop.use_count)) {
    if (const corbel_status status = check_use(use, layout, site); status != CORBEL_OK) return status;
    request.value(use.array);
  }
  if (size_of(layout.indices) == 0) return CORBEL_OK;
  // The owners are consecutive, and each owns something.
  const int first = layout.owner(layout.indices.first);
  const int last = layout.owner(layout.indices.last - 1);
  return comm::on_range(first, last - first + 1, {run_on_owner, request.view(), site}, loop.receive, loop.context);
}

}  // namespace
}  // namespace corbel::rt::array

corbel_status corbel_forall_domain(const corbel_domain_loop* loop, corbel_site site) noexcept {
  using namespace corbel::rt;
  if (!is_running()) return fail_not_running("corbel_forall_domain");
  if (loop == nullptr || loop->size < sizeof *loop || loop->body == nullptr ||
      (loop->uses == nullptr && loop->use_count > 0) || (loop->argument == nullptr && loop->argument_bytes > 0)) {
    return fail(CORBEL_BAD_ARGUMENT,
                "a loop over a domain needs a body, the uses and argument that it counts, and its size set");
  }
  return guarded([&] { return array::spawn_on_owners(*loop, telemetry::id_of(site)); });
}
