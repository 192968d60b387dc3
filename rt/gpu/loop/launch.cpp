// The order of the arguments is that of rt/gpu/source/source.hpp.
#include "rt/gpu/loop/launch.hpp"

#include <fmt/core.h>

#include <bit>
#include <boost/container/small_vector.hpp>
#include <cstring>

#include "rt/array/layout.hpp"
#include "rt/array/outcome.hpp"
#include "rt/base/text.hpp"
#include "rt/gpu/loop/geometry.hpp"
#include "rt/gpu/loop/numbers.hpp"
#include "rt/gpu/loop/task_lock.hpp"
#include "rt/gpu/wait.hpp"

namespace corbel::rt::gpu {

// A stream's order keeps one launch's use of these from the next's.
struct launch_space {
  owned_block scratch;
  std::vector<owned_block> constants;  // by item
};

namespace {

using array::by_dimension;

class argument_list {
 public:
  void add_bytes(const void* data, std::size_t bytes) {
    const std::size_t first = words_.size();
    words_.resize(first + (bytes + 7) / 8);
    std::memcpy(&words_[first], data, bytes);
    sizes_.push_back(8 * (words_.size() - first));
  }
  void add(std::integral auto number) {
    words_.push_back(static_cast<std::uint64_t>(number));
    sizes_.push_back(8);
  }
  void add(const block& memory) { add_bytes(static_cast<const void*>(&memory.native), sizeof memory.native); }

  void start(stream& on, compiled_function& function, const grid& shape) const {
    boost::container::small_vector<launch_argument, 48> all;
    const std::uint64_t* next = words_.data();
    for (const std::size_t bytes : sizes_) all.push_back({std::exchange(next, next + bytes / 8), bytes});
    on.queue->start(function, shape, {all.data(), all.size()});
  }

 private:
  boost::container::small_vector<std::uint64_t, 64> words_;
  boost::container::small_vector<std::size_t, 48> sizes_;
};

void add_view(argument_list& list, const jit::item& item, const corbel_gpu_view& given, const source_choices& chosen) {
  const corbel_view& view = given.view;
  const auto rank = static_cast<std::size_t>(item.count);
  const auto bytes = static_cast<std::int64_t>(item.bytes);
  by_dimension<std::int64_t> strides{};
  // By way of the view's first element: the base may have wrapped round, and could then not be divided.
  auto first_byte = reinterpret_cast<std::uintptr_t>(view.base);
  std::uint64_t to_first = 0;
  for (std::size_t d = 0; d < rank; ++d) {
    strides[d] = d + 1 < rank || item.role == CORBEL_KERNEL_STRIDED_VIEW ? view.strides[d] / bytes : 1;
    const auto elements = static_cast<std::uint64_t>(view.indices[d].first) * static_cast<std::uint64_t>(strides[d]);
    first_byte += elements * item.bytes;
    to_first += elements;
  }
  list.add(*given.block);
  list.add(static_cast<std::uint64_t>(static_cast<std::int64_t>(first_byte) / bytes) - to_first);
  for (std::size_t d = 0; d < (item.role == CORBEL_KERNEL_STRIDED_VIEW ? rank : rank - 1); ++d) list.add(strides[d]);
  if (chosen.has_repeats) list.add(view.advance / bytes);
  for (std::size_t d = 0; d < rank && chosen.is_checked; ++d) {
    list.add(view.indices[d].first - view.halo[d]);
    list.add(view.indices[d].last + view.halo[d]);
  }
}

class kernel_start {
 public:
  kernel_start(stream& on, const variant& code, const corbel_chunk& chunk, void* const* arguments, site_id site)
      : on_(on), code_(code), chosen_(*code.choices), chunk_(chunk), arguments_(arguments), site_(site) {}

  void run(const std::array<std::size_t, 3>& counts) {
    const geometry cut = geometry_for(counts, on_.owner.driver->traits(), code_.functions[0]->largest_group(),
                                      !chosen_.accumulators.empty());
    argument_list list;
    for (std::size_t d = 0; d < code_.form->indices.size(); ++d) {
      list.add(chunk_.indices[d].first);
      list.add(chunk_.indices[d].last - chunk_.indices[d].first);
    }
    if (chosen_.has_repeats) {
      for (const std::int64_t number : {chunk_.period, chunk_.repeats}) list.add(number);
    }
    const std::size_t axes = std::min(code_.form->indices.size(), cut.walks.size());
    for (const axis_walk& walk : std::span(cut.walks).first(chosen_.has_loops() ? axes : 0)) {
      for (const std::int64_t number : {walk.pitch, walk.step, walk.span}) list.add(number);
    }
    for (std::size_t k = 0; k < code_.form->items.size(); ++k) add_item(list, k);
    if (chosen_.has_scratch()) list.add(with_room(space().scratch, scratch_bytes(chosen_.accumulators.size())));
    if (chosen_.is_checked) {
      static constexpr access_fault none{};
      copy({space().scratch.get(), nullptr, 0}, {nullptr, &none, 0}, sizeof none);
    }
    list.start(on_, *code_.functions[0], cut.shape);
    if (chosen_.is_checked) require_no_fault();
    if (!chosen_.accumulators.empty()) start_fold(cut.groups());
  }

 private:
  launch_space& space() {
    if (!hold_) hold_ = lock(on_.launching, site_);
    if (!on_.space) on_.space = std::make_shared<launch_space>();
    return *on_.space;
  }

  block& with_room(owned_block& kept, std::size_t bytes) {
    if (!kept || kept->bytes < bytes) kept = allocate(on_.owner, bytes, site_, block_use::runtimes);
    return *kept;
  }

  void copy(corbel_gpu_place target, corbel_gpu_place source, std::size_t bytes) {
    start_copy(on_, {sizeof(corbel_gpu_copy_layout), target, source, bytes, 0, nullptr, nullptr}, site_, false);
  }

  void add_item(argument_list& list, std::size_t k) {
    const jit::item& item = code_.form->items[k];
    if (item.role == CORBEL_KERNEL_ACCUMULATOR || chosen_.values[k]) return;
    if (item.is_view()) return add_view(list, item, *static_cast<const corbel_gpu_view*>(arguments_[k]), chosen_);
    if (item.role != CORBEL_KERNEL_CONSTANT_ARRAY) return list.add_bytes(arguments_[k], item.bytes);
    const auto& values = *static_cast<const corbel_constant_array*>(arguments_[k]);
    const auto count = static_cast<std::size_t>(std::max<std::int64_t>(values.count, 0));
    if (space().constants.size() <= k) space().constants.resize(k + 1);
    block& room = with_room(space().constants[k], count * item.bytes);
    // The caller's values may go as soon as the launch has started.
    if (count != 0) copy({&room, nullptr, 0}, {nullptr, values.data, 0}, count * item.bytes);
    synchronize(on_, site_);
    list.add(room);
    list.add(count);
  }

  void start_fold(std::size_t groups) {
    compiled_function& function = *code_.functions[1];
    argument_list list;
    list.add(*space().scratch);
    list.add(groups);
    list.start(on_, function, {{1, 1, 1}, {std::bit_floor(std::min<std::size_t>(function.largest_group(), 64)), 1, 1}});
    for (std::size_t k = 0, next = 0; k < code_.form->items.size(); ++k) {
      if (code_.form->items[k].role != CORBEL_KERNEL_ACCUMULATOR) continue;
      copy({nullptr, static_cast<const corbel_gpu_reduction*>(arguments_[k])->result, 0},
           {space().scratch.get(), nullptr, result_offset(next++)}, code_.form->items[k].bytes);
    }
  }

  void require_no_fault() {
    copy({nullptr, &fault_, 0}, {space().scratch.get(), nullptr, 0}, sizeof fault_);
    synchronize(on_, site_);
    if (fault_.is_set == 0) return;
    const jit::item& item = code_.form->items.at(fault_.item);
    const corbel_view& view = static_cast<const corbel_gpu_view*>(arguments_[fault_.item])->view;
    const auto rank = static_cast<std::size_t>(item.count);
    by_dimension<corbel_range> reach{};
    for (std::size_t d = 0; d < rank; ++d) {
      reach[d] = {view.indices[d].first - view.halo[d], view.indices[d].last + view.halo[d]};
    }
    throw failure(
        CORBEL_OUT_OF_RANGE,
        fmt::format("{} used \"{}\" at {}, but GPU {} has only {} of it\n  A loop gives a GPU the elements at its "
                    "own indices, and their halo. For more, pass rows(in(a)) or whole(a).",
                    code_.form->title(), printable(item.name), array::describe_point({fault_.indices.data(), rank}),
                    on_.owner.number, array::describe_box({reach.data(), rank})));
  }

  stream& on_;
  const variant& code_;
  const source_choices& chosen_;
  const corbel_chunk& chunk_;
  void* const* arguments_;
  site_id site_;
  task_lock hold_;
  access_fault fault_{};
};

// Those of x, y and z. One is zero if the chunk is empty.
std::array<std::size_t, 3> counts_of(const corbel_chunk& chunk, const jit::kernel_form& form) {
  std::array<std::int64_t, 3> counts{std::max<std::int64_t>(chunk.repeats, 0), 1, 1};
  std::int64_t all = counts[0];
  for (std::size_t d = 0, rank = form.indices.size(); d < rank; ++d) {
    const auto [first, last] = chunk.indices[d];
    std::int64_t count = 0;
    if (last <= first || all == 0) return {};
    if (__builtin_sub_overflow(last, first, &count) || __builtin_mul_overflow(all, count, &all) ||
        all > INT64_MAX / 4) {
      throw failure(CORBEL_BAD_ARGUMENT, form.title() + " was given too many indices");
    }
    counts[std::min<std::size_t>(rank - 1 - d, 2)] *= count;
  }
  return {static_cast<std::size_t>(counts[0]), static_cast<std::size_t>(counts[1]),
          static_cast<std::size_t>(counts[2])};
}

}  // namespace

void start_kernel(stream& on, const variant& code, const corbel_chunk& chunk, void* const* arguments, site_id site) {
  const std::array<std::size_t, 3> counts = counts_of(chunk, *code.form);
  if (counts[0] == 0) {
    for (std::size_t k = 0; k < code.form->items.size(); ++k) {
      if (code.form->items[k].role != CORBEL_KERNEL_ACCUMULATOR) continue;
      store_identity(*static_cast<const corbel_gpu_reduction*>(arguments[k]));
    }
    return;
  }
  kernel_start start(on, code, chunk, arguments, site);
  try {
    start.run(counts);
  } catch (...) {
    wait_regardless(on, site);
    throw;
  }
}

}  // namespace corbel::rt::gpu

corbel_status corbel_gpu_start_kernel(corbel_gpu_stream stream, corbel_kernel kernel, const corbel_chunk* chunk,
                                      void* const* arguments, corbel_site site) noexcept {
  using namespace corbel::rt;
  return array::attempt("a launch on a GPU", [&] {
    if (stream == nullptr || chunk == nullptr) {
      throw failure(CORBEL_BAD_ARGUMENT, "a launch was given a null chunk, or a stream that is null or was moved from");
    }
    const telemetry::site_id at = telemetry::id_of(site);
    gpu::start_kernel(*stream, gpu::variant_for(stream->owner, gpu::form_of(kernel), *chunk, arguments, at), *chunk,
                      arguments, at);
  });
}
