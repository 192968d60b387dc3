// An array that is not resident is treated as one that is for just this loop, and that sends home all that is written.
//
// A GPU may need elements that another party writes: those between a strided slice's, or in its halo. They are sent
// before any party starts, and `conclude` takes them out of its current ones.
#include "rt/gpu/loop/kernel_loop.hpp"

#include <set>

#include "rt/array/view.hpp"
#include "rt/gpu/loop/launch.hpp"
#include "rt/gpu/loop/numbers.hpp"
#include "rt/gpu/loop/residence.hpp"

namespace corbel::rt::gpu {
namespace {

device* device_of_party(std::size_t party) { return party == 0 ? nullptr : devices()[party - 1]; }

}  // namespace

kernel_loop::kernel_loop(const array::share& indices, const jit::kernel_form& form, void* const* arguments,
                         const operand_list& operands)
    : indices_(indices), form_(form), arguments_(arguments), operands_(operands) {
  // In the order of their addresses, so that two loops cannot wait for each other.
  std::set<cell_list*> residents;
  for (const operand& each : operands) {
    if (is_resident(*each.array)) residents.insert(&resident_cells(*each.array));
  }
  for (cell_list* const each : residents) locks_.push_back(lock(each->in_use, indices.site()));
}

std::vector<tie> kernel_loop::ties() const {
  std::vector<tie> all;
  for (const operand& each : operands_) {
    if (is_resident(*each.array)) all.push_back({&resident_cells(*each.array).leader, array::writes(each.intent)});
  }
  return all;
}

cell_list& kernel_loop::cells_of(const array::held_array& array) {
  return is_resident(array) ? resident_cells(array) : passing_.try_emplace(&array.record(), array).first->second;
}

// `launch` is null for the workers.
void kernel_loop::plan_chunk(planned_launch* launch, const corbel_chunk& chunk, std::span<const corbel_view> views,
                             extents& touched) {
  if (launch != nullptr) launch->chunk = chunk;
  for (const operand& each : operands_) {
    if (launch == nullptr && !is_resident(*each.array) && !array::writes(each.intent)) continue;
    const footprint next = each.beside != nullptr ? footprint_of(chunk, form_.indices.size(), *each.beside, each.rank)
                                                  : footprint_of(chunk, each.rank, views[each.use]);
    cell_list& cells = cells_of(*each.array);
    cell* const in = cells.find(next.reach.first);
    if (in == nullptr || in != cells.find(next.reach.last())) {
      throw each.array->misuse(CORBEL_BAD_ARGUMENT,
                               "a GPU was given a view that is not one of " + each.array->describe());
    }
    if (launch != nullptr) launch->touched.emplace_back(next, in);
    extent& all = touched[{&each, in}];
    all.reach = hull_of(all.reach, in->bounds_of(next.reach));
    if (!array::writes(each.intent)) continue;
    all.own = hull_of(all.own, in->bounds_of(next.own));
    all.own_elements += next.own.size();
    if (launch != nullptr && !is_resident(*each.array)) all.pieces.push_back(next.own);
  }
}

void kernel_loop::add_use(cell_use& use, const operand& through, cell& in, const extent& touched) {
  use.is_resident = is_resident(*through.array);
  use.room = hull_of(use.room, touched.reach);
  if ((through.intent & CORBEL_IN) != 0) use.needed.add(touched.reach);
  // The loop has refreshed the host's halo.
  if (array::reads_halo(through.intent)) {
    for (replica& any : in.replicas) any.current.remove(in.rim);
  }
  use.disturbed.add(touched.own);
  const bool has_gaps = touched.own.size() != touched.own_elements;
  if (has_gaps && !use.is_resident) {
    use.scattered.insert(use.scattered.end(), touched.pieces.begin(), touched.pieces.end());
    return;
  }
  // Its writer takes over the gaps too, so it must have them.
  if (has_gaps) use.needed.add(touched.own);
  use.written.add(touched.own);
}

bool kernel_loop::has_clash() const {
  std::map<const cell*, box_set> written;
  for (const party& each : parties_) {
    for (const auto& [in, use] : each.cells) {
      if (!use.is_resident || use.written.empty()) continue;
      if (!written[in].within(use.written).empty()) return true;
      written[in].add(use.written);
    }
  }
  return false;
}

bool kernel_loop::plan(std::span<const corbel_range> parts) {
  parties_.assign(parts.size(), {});
  passing_.clear();
  std::vector<corbel_view> views(indices_.arrays().size());
  for (std::size_t at = 0; at < parts.size(); ++at) {
    extents touched;
    corbel_chunk chunk;
    for (corbel_range left = parts[at]; left.first < left.last;) {
      indices_.take_chunk(left, chunk, views.data());
      plan_chunk(at == 0 ? nullptr : &parties_[at].launches.emplace_back(), chunk, views, touched);
    }
    for (const auto& [key, all] : touched) add_use(parties_[at].cells[key.second], *key.first, *key.second, all);
  }
  return !has_clash();
}

void kernel_loop::bind(planned_launch& launch, device& on) {
  const std::size_t items = form_.items.size();
  launch.arguments.assign(arguments_, arguments_ + items);
  launch.views.reserve(launch.touched.size());
  for (const operand& each : operands_) {
    const auto& [touched, in] = launch.touched[launch.views.size()];
    const replica& own = in->replicas[static_cast<std::size_t>(on.number)];
    launch.arguments[each.item] = &launch.views.emplace_back(view_on_gpu(touched, each.rank, *in, own));
  }
  for (std::size_t k = 0; k < items; ++k) {
    if (form_.items[k].role != CORBEL_KERNEL_ACCUMULATOR) continue;
    launch.results.resize(items);
    launch.reductions.resize(items);
    const auto& asked = *static_cast<const corbel_gpu_reduction*>(arguments_[k]);
    launch.reductions[k] = {asked.type, asked.op, &launch.results[k]};
    launch.arguments[k] = &launch.reductions[k];
  }
  launch.code = &variant_for(on, form_, launch.chunk, launch.arguments.data(), indices_.site());
}

void kernel_loop::upload_ahead_of_writers(std::size_t reader, cell& in, cell_use& use) {
  box_set contested;
  for (const party& other : parties_) {
    const auto found = other.cells.find(&in);
    if (&other != &parties_[reader] && found != other.cells.end())
      contested.add(use.uploads.within(found->second.disturbed));
  }
  if (contested.empty()) return;
  device& to = *device_of_party(reader);
  try {
    in.upload(to, contested, indices_.site(), true);
  } catch (...) {
    wait_regardless(*to.main_stream, indices_.site());
    throw;
  }
  await_copy(*to.main_stream, indices_.site(), in.variable, telemetry::operation::upload);
  use.uploads.remove(contested);
}

void kernel_loop::prepare() {
  for (std::size_t at = 1; at < parties_.size(); ++at) {
    device& on = *device_of_party(at);
    for (const auto& [in, use] : parties_[at].cells) {
      in->make_room(on, use.room, use.is_resident ? block_use::lasting : block_use::temporary, indices_.site());
    }
    for (planned_launch& launch : parties_[at].launches) bind(launch, on);
  }
  for (std::size_t at = 0; at < parties_.size(); ++at) {
    for (auto& [in, use] : parties_[at].cells) {
      in->bring_home(use.needed, device_of_party(at), indices_.site());
      if (at == 0) continue;
      use.uploads = use.needed;
      use.uploads.remove(in->replicas[at - 1].current);
      upload_ahead_of_writers(at, *in, use);
      // The neighbours' halos are read from the host.
      use.downloads = use.is_resident ? use.written.within(in->edges) : use.written;
    }
  }
}

void kernel_loop::start(party& own, device& on, bool is_awaited, stretches* marks) {
  const site_id site = indices_.site();
  try {
    for (const auto& [in, use] : own.cells) {
      in->upload(on, use.uploads, site, is_awaited);
      if (marks != nullptr && !use.uploads.empty()) marks->end(telemetry::operation::upload, in->variable);
    }
    for (planned_launch& each : own.launches) {
      start_kernel(*on.main_stream, *each.code, each.chunk, each.arguments.data(), site);
    }
    if (marks != nullptr) marks->end();
    for (const auto& [in, use] : own.cells) {
      in->download(on, use.downloads, site, is_awaited);
      for (const lattice& each : use.scattered) in->download(on, each, site, is_awaited);
      if (marks != nullptr && !(use.downloads.empty() && use.scattered.empty())) {
        marks->end(telemetry::operation::download, in->variable);
      }
    }
  } catch (...) {
    wait_regardless(*on.main_stream, site);
    throw;
  }
}

void kernel_loop::run(device& on) {
  party& own = parties_[static_cast<std::size_t>(on.number) + 1];
  start(own, on, true, nullptr);
  synchronize(*on.main_stream, indices_.site());
  own.has_run = true;
}

clock::time_point kernel_loop::run_in_stretches(device& on, bool is_awaited, const std::function<void()>& started) {
  party& own = parties_[static_cast<std::size_t>(on.number) + 1];
  stretches marks(*on.main_stream, indices_.site());
  start(own, on, is_awaited, &marks);
  started();
  const clock::time_point ended = marks.wait();
  own.has_run = true;
  return ended;
}

// A GPU that failed has written nothing, unless the elements were its own already.
void kernel_loop::note_writes(std::size_t writer) {
  for (const auto& [in, use] : parties_[writer].cells) {
    if (!use.is_resident || use.written.empty()) continue;
    const bool is_lost = writer != 0 && !parties_[writer].has_run;
    for (replica& each : in->replicas) {
      if (!is_lost) each.stale_on_host.remove(use.written);
      each.current.remove(use.written);
      each.current.add(each.stale_on_host);
    }
    if (writer == 0 || is_lost) continue;
    replica& own = in->replicas[writer - 1];
    own.current.add(use.written);
    own.stale_on_host.add(use.written);
    own.stale_on_host.remove(use.downloads);
  }
}

void kernel_loop::conclude() {
  for (std::size_t at = 1; at < parties_.size(); ++at) {
    if (!parties_[at].has_run) continue;
    for (const auto& [in, use] : parties_[at].cells) {
      if (use.is_resident) in->replicas[at - 1].current.add(use.uploads);
    }
    for (const planned_launch& launch : parties_[at].launches) {
      for (std::size_t k = 0; k < launch.reductions.size(); ++k) {
        if (launch.reductions[k].result == nullptr) continue;
        fold(*static_cast<const corbel_gpu_reduction*>(arguments_[k]), &launch.results[k]);
      }
    }
  }
  for (std::size_t at = 0; at < parties_.size(); ++at) note_writes(at);
}

}  // namespace corbel::rt::gpu
