// Checking, simplifying and describing layouts.
#include "rt/comm/access/section.hpp"

#include "rt/base/error.hpp"
#include "rt/base/sizes.hpp"

namespace corbel::rt::comm {
namespace {

[[noreturn]] void throw_too_far() {
  throw failure(CORBEL_BAD_ARGUMENT,
                "its size or one of its offsets exceeds PTRDIFF_MAX bytes. Check the counts, strides and indices.");
}

template <class Left, class Right>
std::int64_t checked_product(Left left, Right right) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) throw_too_far();
  return product;
}

template <class Right>
std::int64_t checked_sum(std::int64_t left, Right right) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(left, right, &sum)) throw_too_far();
  return sum;
}

// The arguments are the offsets at which the outermost runs start.
extent extent_between(std::int64_t lowest, std::int64_t highest, std::size_t run_bytes) {
  std::int64_t bytes = 0;
  if (__builtin_sub_overflow(checked_sum(highest, run_bytes), lowest, &bytes)) throw_too_far();
  return {lowest, static_cast<std::uint64_t>(bytes)};
}

void require_well_formed(bool holds) {
  if (!holds) throw failure(CORBEL_BAD_ARGUMENT, "the layout of a transfer is malformed");
}

}  // namespace

section::section(std::size_t element_bytes, std::span<const corbel_dimension> dimensions, bool writes)
    : run_bytes_(element_bytes) {
  for (const corbel_dimension& each : dimensions) {
    if (each.count == 1) continue;
    axes_[rank_++] = writes ? axis{each.count, each.target_stride, each.source_stride}
                            : axis{each.count, each.source_stride, each.target_stride};
  }
  // First, so that `simplify` cannot overflow. It changes neither extent.
  measure();
  const std::uint64_t bytes = runs_ * run_bytes_;
  simplify();
  runs_ = bytes / run_bytes_;
}

void section::measure() {
  const auto reach = [&](std::int64_t start, std::int64_t axis::* stride) {
    std::int64_t lowest = start;
    std::int64_t highest = start;
    for (const axis& each : std::span(axes_).first(rank_)) {
      std::int64_t& end = each.*stride < 0 ? lowest : highest;
      end = checked_sum(end, checked_product(each.count - 1, each.*stride));
    }
    return extent_between(lowest, highest, run_bytes_);
  };
  remote_ = reach(remote_start_, &axis::remote_stride);
  local_ = reach(local_start_, &axis::local_stride);
  std::int64_t all = 1;
  for (const axis& each : std::span(axes_).first(rank_)) all = checked_product(all, each.count);
  require_possible_size("it", static_cast<std::uint64_t>(checked_product(all, run_bytes_)));
  runs_ = static_cast<std::uint64_t>(all);
}

void section::simplify() noexcept {
  const std::span<axis> given = std::span(axes_).first(rank_);
  for (axis& each : given) {
    if (each.remote_stride >= 0) continue;
    // Walking backwards on both sides pairs the same elements.
    const auto last = static_cast<std::int64_t>(each.count - 1);
    remote_start_ += last * each.remote_stride;
    local_start_ += last * each.local_stride;
    each = {each.count, -each.remote_stride, -each.local_stride};
  }
  // A dimension that stays in one place goes last, or it would keep the others from merging into the runs.
  std::ranges::sort(given, {}, [](const axis& each) { return static_cast<std::uint64_t>(each.remote_stride) - 1; });

  const auto continues = [](const axis& inner, const axis& outer) {
    std::int64_t remote = 0;
    std::int64_t local = 0;
    return !__builtin_mul_overflow(inner.count, inner.remote_stride, &remote) && remote == outer.remote_stride &&
           !__builtin_mul_overflow(inner.count, inner.local_stride, &local) && local == outer.local_stride;
  };
  rank_ = 0;
  for (const axis each : given) {
    if (rank_ == 0 && continues({run_bytes_, 1, 1}, each)) {
      run_bytes_ *= each.count;
    } else if (rank_ > 0 && continues(axes_[rank_ - 1], each)) {
      axes_[rank_ - 1].count *= each.count;
    } else {
      axes_[rank_++] = each;
    }
  }
  if (rank_ == 0) axes_[rank_++] = {1, 0, 0};
}

void section::describe(run_range runs, byte_writer& message) const {
  message.value(runs).value<std::uint64_t>(run_bytes_).value(remote_start_).value<std::uint64_t>(rank_);
  for (const axis& each : std::span(axes_).first(rank_)) message.value(each.count).value(each.remote_stride);
}

section section::read(byte_reader& message, run_range& runs) {
  section told;
  runs = message.value<run_range>();
  told.run_bytes_ = message.value<std::uint64_t>();
  told.remote_start_ = message.value<std::int64_t>();
  told.rank_ = message.value<std::uint64_t>();
  require_well_formed(told.run_bytes_ > 0 && told.rank_ > 0 && told.rank_ <= told.axes_.size());
  for (axis& each : std::span(told.axes_).first(told.rank_)) {
    each = {message.value<std::uint64_t>(), message.value<std::int64_t>(), 0};
    require_well_formed(each.count > 0);
  }
  told.measure();
  require_well_formed(runs.count > 0 && runs.first < told.runs_ && runs.count <= told.runs_ - runs.first);
  return told;
}

index_list::index_list(std::size_t element_bytes, const void* indices, std::size_t count, std::int64_t stride)
    : run_bytes_(element_bytes), indices_(static_cast<const char*>(indices)), runs_(count), stride_(stride) {
  require_possible_count("its list of indices", count, sizeof(std::int64_t));
  require_possible_size("it", static_cast<std::uint64_t>(checked_product(count, element_bytes)));
  std::int64_t least = INT64_MAX;
  std::int64_t most = INT64_MIN;
  for (std::uint64_t run = 0; run < runs_; ++run) {
    least = std::min(least, index(run));
    most = std::max(most, index(run));
  }
  const std::int64_t of_least = checked_product(least, stride);
  const std::int64_t of_most = checked_product(most, stride);
  remote_ = extent_between(std::min(of_least, of_most), std::max(of_least, of_most), run_bytes_);
}

void index_list::describe(run_range runs, byte_writer& message) const {
  message.value<std::uint64_t>(run_bytes_)
      .value(stride_)
      .text({indices_ + runs.first * sizeof(std::int64_t), runs.count * sizeof(std::int64_t)});
}

index_list index_list::read(byte_reader& message, run_range& runs) {
  const auto run_bytes = message.value<std::uint64_t>();
  const auto stride = message.value<std::int64_t>();
  const std::string_view indices = message.text();
  require_well_formed(run_bytes > 0 && !indices.empty() && indices.size() % sizeof(std::int64_t) == 0);
  runs = {0, indices.size() / sizeof(std::int64_t)};
  return {run_bytes, indices.data(), runs.count, stride};
}

}  // namespace corbel::rt::comm
