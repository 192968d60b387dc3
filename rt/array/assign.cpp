// Assignment between slices. The target's owners each pull their elements, unless the caller has all of one side.
#include <fmt/format.h>

#include "rt/array/exchange.hpp"
#include "rt/array/halo.hpp"
#include "rt/array/lifetime.hpp"
#include "rt/array/outcome.hpp"
#include "rt/array/statements.hpp"
#include "rt/comm/call/body.hpp"
#include "rt/comm/call/remote.hpp"

namespace corbel::rt::array {
namespace {

// It travels as it is. A selection that is all zero is the whole array.
struct assignment {
  array_name target;
  array_name source;
  corbel_selection of_target;
  corbel_selection of_source;
  write_number write = 0;
};

struct operand {
  operand(const array_name& name, const corbel_selection& given, site_id site)
      : array(name, site), chosen(selection_of(array.indices(), &given)) {}

  [[nodiscard]] stored_slice stored() const noexcept { return {storage_of(array), chosen}; }
  [[nodiscard]] layout indices() const noexcept { return layout_of(array.indices(), chosen); }
  [[nodiscard]] transfer_end own_end() const noexcept {
    return {comm::side::local, array.record().part, array.record()};
  }

  [[nodiscard]] std::vector<std::int64_t> shape() const {
    std::vector<std::int64_t> counts(chosen.rank());
    for (std::size_t d = 0; d < counts.size(); ++d) counts[d] = chosen[d].count;
    return counts;
  }

  held_array array;
  selection chosen;
};

void assign(const assignment& what, site_id site);

void require_same_shape(const assignment& what, const operand& to, const operand& from) {
  const array_record& target = to.array.record();
  const array_record& source = from.array.record();
  const bool has_same_elements =
      target.element_bytes == source.element_bytes && (target.objects == nullptr) == (source.objects == nullptr);
  if (has_same_elements && to.shape() == from.shape()) return;
  const auto describe = [&](const operand& side, const corbel_selection& given) {
    return fmt::format("{} ({}, created at {})", side.array.describe(&given), fmt::join(side.shape(), " x "),
                       telemetry::describe_site(side.array.record().site));
  };
  throw failure(CORBEL_BAD_ARGUMENT,
                fmt::format("assign at {}: the two sides have different {}\n  to {}\n  from {}",
                            telemetry::describe_site(to.array.used_at()), has_same_elements ? "shapes" : "elements",
                            describe(to, what.of_target), describe(from, what.of_source)));
}

void pull_own_elements(const operand& to, const operand& from) {
  transfer_plan plan;
  add_to_plan(plan, to.stored(), process.locale, from.stored(), far_side::is_read);
  pull(plan, to.own_end(), from.array);
}

assignment assignment_in(const void* argument, std::size_t bytes) {
  return byte_reader({static_cast<const char*>(argument), bytes}).value<assignment>();
}

corbel_status pull_on_owner(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return attempt([&] {
    const assignment what = assignment_in(argument, bytes);
    const operand to(what.target, what.of_target, reply->site);
    carry_out(to.array, {.write = what.write});
    pull_own_elements(to, operand(what.source, what.of_source, reply->site));
  });
}

corbel_status assign_for_another(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return attempt([&] { assign(assignment_in(argument, bytes), reply->site); });
}

// The two have no element in common.
void copy_elements(assignment what, const operand& to, const operand& from) {
  const numbered_write writing(to.array);
  what.write = writing.number();
  const locale_span targets = to.indices().owners();
  if (targets.is_only(process.locale) && what.write == 0) return pull_own_elements(to, from);
  if (from.indices().owners().is_only(process.locale)) {
    carry_out_on_all_owners(to.array, {.write = what.write});
    transfer_plan plan;
    add_to_plan(plan, from.stored(), process.locale, to.stored(), far_side::is_written);
    return push(plan, from.own_end(), to.array);
  }
  const locale_span told = what.write != 0 ? to.array.indices().owners() : targets;
  require_ok(comm::on_range(told.lowest, told.count(),
                            {pull_on_owner, bytes_of(what), to.array.used_at(), to.array.record().site}, nullptr,
                            nullptr));
}

// Of two selections of one array. It may say yes for strides that only interleave in several steps.
bool may_overlap(const selection& left, const selection& right) noexcept {
  for (std::size_t d = 0; d < left.array_rank; ++d) {
    const progression& one = left.along[d];
    const progression& other = right.along[d];
    if (one.position(one.count - 1) < other.at || other.position(other.count - 1) < one.at) return false;
    if (one.pace == other.pace && (one.at - other.at) % one.pace != 0) return false;
  }
  return true;
}

bool has_same_elements(const selection& left, const selection& right) noexcept {
  for (std::size_t d = 0; d < left.array_rank; ++d) {
    const progression& one = left.along[d];
    const progression& other = right.along[d];
    if (one.at != other.at || one.count != other.count || (one.count > 1 && one.pace != other.pace)) return false;
  }
  return true;
}

class temporary_array {
 public:
  temporary_array(const array_name& name, site_id site) noexcept : name_(name), site_(site) {}
  temporary_array(const temporary_array&) = delete;
  temporary_array& operator=(const temporary_array&) = delete;
  // It can only fail once the job has stopped or lost a locale.
  ~temporary_array() { corbel_array_destroy(handle_of(name_), telemetry::handle_of(site_)); }

 private:
  array_name name_;
  site_id site_;
};

// The source is first copied on its owners, which sends nothing: the box round it, or all of an array of objects, since
// those cannot be made without a value.
void assign_through_copy(assignment what, const operand& from) {
  const array_record& record = from.array.record();
  const site_id site = from.array.used_at();
  if (record.objects != nullptr) {
    what.source = clone(what.source, record.site);
    const temporary_array owner(what.source, site);
    return assign(what, site);
  }
  selection box{from.chosen.array_rank, (1U << from.chosen.array_rank) - 1, {}};
  selection in_copy{from.chosen.array_rank, from.chosen.kept, {}};
  for (std::size_t d = 0; d < box.array_rank; ++d) {
    const progression& along = from.chosen.along[d];
    box.along[d] = {0, along.position(along.count - 1) - along.at + 1, 1, along.at, 1};
    in_copy.along[d] = {along.first, along.count, along.step, 0, along.pace};
  }
  layout indices = layout_of(from.array.indices(), box);
  by_dimension<corbel_range> bounds{};
  for (std::size_t d = 0; d < indices.rank; ++d) {
    indices.dimensions[d].parts.halo = 0;
    bounds[d] = indices.dimensions[d].indices.bounds();
  }
  if (indices.owners().is_only(process.locale))
    make_local(indices, process.locale, std::span(bounds).first(indices.rank));
  const array_name copy = create(indices, {record.element_bytes, nullptr}, {contents::from::nothing}, record.site);
  const temporary_array owner(copy, site);
  assign({copy, what.source, {}, std::bit_cast<corbel_selection>(box)}, site);
  assign({what.target, copy, what.of_target, std::bit_cast<corbel_selection>(in_copy)}, site);
}

void assign(const assignment& what, site_id site) {
  // Only its own locale knows a local array.
  if (const array_name& known = is_local(what.source) ? what.source : what.target; is_foreign(known)) {
    return require_ok(comm::on_range(static_cast<int>(known.creator), 1, {assign_for_another, bytes_of(what), site},
                                     nullptr, nullptr));
  }
  const operand to(what.target, what.of_target, site);
  const operand from(what.source, what.of_source, site);
  require_same_shape(what, to, from);
  if (to.indices().size() == 0) return;
  if (bytes_of(what.target) != bytes_of(what.source) || !may_overlap(to.chosen, from.chosen)) {
    copy_elements(what, to, from);
  } else if (!has_same_elements(to.chosen, from.chosen)) {
    assign_through_copy(what, from);
  }
}

}  // namespace
}  // namespace corbel::rt::array

corbel_status corbel_array_assign(corbel_array target, const corbel_selection* target_selection, corbel_array source,
                                  const corbel_selection* source_selection, corbel_site site) noexcept {
  using namespace corbel::rt;
  const auto value_of = [](const corbel_selection* given) { return given != nullptr ? *given : corbel_selection{}; };
  return array::attempt("assign", [&] {
    array::statement mark;
    array::begin_assignment(mark, target, source, telemetry::id_of(site));
    array::assign(
        {array::name_of(target), array::name_of(source), value_of(target_selection), value_of(source_selection)},
        telemetry::id_of(site));
  });
}
