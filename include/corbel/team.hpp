// Teams of locales, and their collective calls. Those are described in <corbel/abi/team.h>, and throw where it gives a
// status. Counts are in elements. A buffer is any contiguous range, such as a span, a vector or an array.
#pragma once

#include <corbel/abi/job.h>
#include <corbel/abi/team.h>

#include <algorithm>
#include <bit>
#include <concepts>
#include <corbel/detail/team_buffers.hpp>
#include <corbel/detail/team_reduction.hpp>
#include <corbel/error.hpp>
#include <corbel/global_ptr.hpp>
#include <corbel/site.hpp>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <source_location>
#include <span>
#include <vector>

namespace corbel {
inline namespace v1 {

// One block on each member of a team. A plain value that owns nothing, the same on every member.
template <class T>
class team_blocks {
 public:
  constexpr team_blocks() noexcept = default;
  constexpr explicit team_blocks(corbel_team_blocks from) noexcept : handle_(from) {}
  [[nodiscard]] constexpr corbel_team_blocks handle() const noexcept { return handle_; }

  // The start of that member's block. Null for a bad rank, on a locale that is no member, and once they are freed.
  [[nodiscard]] global_ptr<T> operator[](int rank) const noexcept {
    return global_ptr<T>(corbel_team_blocks_at(handle_, rank));
  }

 private:
  corbel_team_blocks handle_{};
};

// A plain value that owns nothing, the same on every member.
class team {
 public:
  // No team.
  constexpr team() noexcept = default;
  constexpr explicit team(corbel_team from) noexcept : handle_(from) {}
  [[nodiscard]] constexpr corbel_team handle() const noexcept { return handle_; }
  constexpr explicit operator bool() const noexcept { return handle_.opaque != 0; }
  friend constexpr bool operator==(team left, team right) noexcept {
    return left.handle_.opaque == right.handle_.opaque;
  }

  // Collective over the locales of the list.
  [[nodiscard]] static team create(std::span<const int> locales, site where = std::source_location::current()) {
    team made;
    const auto count = static_cast<int>(std::min<std::size_t>(locales.size(), INT32_MAX));
    detail::check(corbel_team_create(&made.handle_, locales.data(), count, where.handle()));
    return made;
  }
  [[nodiscard]] static team create(std::initializer_list<int> locales, site where = std::source_location::current()) {
    return create(std::span(locales), where);
  }

  // No team for a negative colour.
  [[nodiscard]] team split(std::int64_t colour, std::int64_t key = 0,
                           site where = std::source_location::current()) const {
    team made;
    detail::check(corbel_team_split(&made.handle_, handle_, colour, key, where.handle()));
    return made;
  }

  void destroy(site where = std::source_location::current()) const {
    detail::check(corbel_team_destroy(handle_, where.handle()));
  }

  // Each is -1 if there is none, or if this locale is no member.
  [[nodiscard]] int size() const noexcept { return corbel_team_size(handle_); }
  [[nodiscard]] int rank() const noexcept { return rank_of(corbel_here()); }
  [[nodiscard]] int rank_of(int locale) const noexcept { return corbel_team_rank_of(handle_, locale); }
  [[nodiscard]] int locale_at(int rank) const noexcept { return corbel_team_locale_at(handle_, rank); }

  void barrier(site where = std::source_location::current()) const {
    detail::check(corbel_team_barrier(handle_, where.handle()));
  }

  // Returns the root's value.
  template <class T>
  [[nodiscard]] T broadcast(T value, int root, site where = std::source_location::current()) const {
    detail::require_team_value<T>();
    broadcast(std::span<T>(&value, 1), root, where);
    return value;
  }
  template <class T, std::size_t Extent>
  void broadcast(std::span<T, Extent> data, int root, site where = std::source_location::current()) const {
    detail::require_team_value<T>();
    detail::check(corbel_team_broadcast(handle_, data.data(), data.size_bytes(), root, where.handle()));
  }

  // `op(left, right)` must be associative. `left` stands for lower ranks than `right`. Only the root gets a value.
  template <class T, class Op>
  [[nodiscard]] std::optional<T> reduce(const T& value, Op op, int root,
                                        site where = std::source_location::current()) const {
    T result = value;
    reduce(detail::one(result), detail::one(value), op, root, where);
    return rank() == root ? std::optional<T>(result) : std::nullopt;
  }
  template <detail::team_buffer Target, detail::team_buffer Source, class Op>
  void reduce(Target&& target, const Source& source, Op op, int root,
              site where = std::source_location::current()) const {
    const detail::buffer_pair buffers(source, target);
    const corbel_reduction how = detail::reduction_by<detail::element_of<Source>>(op);
    detail::check(corbel_team_reduce(handle_, buffers.target_for(buffers.source.size()), buffers.source.data(),
                                     buffers.source.size(), &how, root, where.handle()));
  }

  template <class T, class Op>
  [[nodiscard]] T all_reduce(T value, Op op, site where = std::source_location::current()) const {
    all_reduce(detail::one(value), detail::one(value), op, where);
    return value;
  }
  template <detail::team_buffer Target, detail::team_buffer Source, class Op>
  void all_reduce(Target&& target, const Source& source, Op op, site where = std::source_location::current()) const {
    reduce_on_all(corbel_team_all_reduce, target, source, op, where);
  }

  template <class T, class Op>
  [[nodiscard]] T inclusive_scan(T value, Op op, site where = std::source_location::current()) const {
    inclusive_scan(detail::one(value), detail::one(value), op, where);
    return value;
  }
  template <detail::team_buffer Target, detail::team_buffer Source, class Op>
  void inclusive_scan(Target&& target, const Source& source, Op op,
                      site where = std::source_location::current()) const {
    reduce_on_all(corbel_team_inclusive_scan, target, source, op, where);
  }

  // Rank 0 gets no value, and its `target` stays as it was.
  template <class T, class Op>
  [[nodiscard]] std::optional<T> exclusive_scan(T value, Op op, site where = std::source_location::current()) const {
    exclusive_scan(detail::one(value), detail::one(value), op, where);
    return rank() != 0 ? std::optional<T>(value) : std::nullopt;
  }
  template <detail::team_buffer Target, detail::team_buffer Source, class Op>
  void exclusive_scan(Target&& target, const Source& source, Op op,
                      site where = std::source_location::current()) const {
    reduce_on_all(corbel_team_exclusive_scan, target, source, op, where);
  }

  // Every member's value by rank. Empty except on the root.
  template <class T>
  [[nodiscard]] std::vector<T> gather(const T& value, int root, site where = std::source_location::current()) const {
    return detail::gathered(value, rank() == root ? members() : 0,
                            [&](auto own, auto all) { gather(all, own, root, where); });
  }
  template <detail::team_buffer Target, detail::team_buffer Source>
  void gather(Target&& target, const Source& source, int root, site where = std::source_location::current()) const {
    const detail::buffer_pair buffers(source, target);
    detail::check(corbel_team_gather(handle_, buffers.target_for(members() * buffers.source.size()), nullptr,
                                     buffers.source.data(), buffers.source.size_bytes(), root, where.handle()));
  }
  // `counts` has one for each rank. Only the root's is used.
  template <detail::team_buffer Target, detail::team_buffer Source>
  void gather(Target&& target, std::span<const std::size_t> counts, const Source& source, int root,
              site where = std::source_location::current()) const {
    const detail::buffer_pair buffers(source, target);
    const detail::part_sizes sizes(counts, members(), buffers.target);
    detail::check(corbel_team_gather(handle_, sizes.buffer(), sizes.bytes(), buffers.source.data(),
                                     buffers.source.size_bytes(), root, where.handle()));
  }

  template <class T>
  [[nodiscard]] std::vector<T> all_gather(const T& value, site where = std::source_location::current()) const {
    return detail::gathered(value, members(), [&](auto own, auto all) { all_gather(all, own, where); });
  }
  template <detail::team_buffer Target, detail::team_buffer Source>
  void all_gather(Target&& target, const Source& source, site where = std::source_location::current()) const {
    const detail::buffer_pair buffers(source, target);
    detail::check(corbel_team_all_gather(handle_, buffers.target_for(members() * buffers.source.size()), nullptr,
                                         buffers.source.data(), buffers.source.size_bytes(), where.handle()));
  }
  template <detail::team_buffer Target, detail::team_buffer Source>
  void all_gather(Target&& target, std::span<const std::size_t> counts, const Source& source,
                  site where = std::source_location::current()) const {
    const detail::buffer_pair buffers(source, target);
    const detail::part_sizes sizes(counts, members(), buffers.target);
    detail::check(corbel_team_all_gather(handle_, sizes.buffer(), sizes.bytes(), buffers.source.data(),
                                         buffers.source.size_bytes(), where.handle()));
  }

  // Every member sends an equal part of `source` to each. It suits the counts for the form below.
  template <detail::team_buffer Target, detail::team_buffer Source>
  void all_to_all(Target&& target, const Source& source, site where = std::source_location::current()) const {
    const std::size_t count = std::ranges::size(source);
    // Rounded up, so that a source that does not divide is too short.
    const std::vector<std::size_t> counts(members(), members() != 0 ? (count + members() - 1) / members() : 0);
    all_to_all(target, counts, source, counts, where);
  }
  template <detail::team_buffer Target, detail::team_buffer Source>
  void all_to_all(Target&& target, std::span<const std::size_t> target_counts, const Source& source,
                  std::span<const std::size_t> source_counts, site where = std::source_location::current()) const {
    const detail::buffer_pair buffers(source, target);
    const detail::part_sizes sent(source_counts, members(), buffers.source);
    const detail::part_sizes received(target_counts, members(), buffers.target);
    detail::check(corbel_team_all_to_all(handle_, received.buffer(), received.bytes(), sent.buffer(), sent.bytes(),
                                         where.handle()));
  }

  // Each member gets `count` elements, filled with zeros. The members' counts may differ.
  template <class T>
  [[nodiscard]] team_blocks<T> allocate(std::size_t count, site where = std::source_location::current()) const {
    detail::require_byte_copyable<T>();
    corbel_team_blocks made{};
    const std::size_t bytes = count <= SIZE_MAX / sizeof(T) ? count * sizeof(T) : SIZE_MAX;
    detail::check(corbel_team_allocate(&made, handle_, bytes, alignof(T), where.handle()));
    return team_blocks<T>(made);
  }
  template <class T>
  void deallocate(team_blocks<T> blocks, site where = std::source_location::current()) const {
    detail::check(corbel_team_deallocate(handle_, blocks.handle(), where.handle()));
  }

 private:
  // Zero on a locale that is no member, whose call then fails.
  [[nodiscard]] std::size_t members() const noexcept { return static_cast<std::size_t>(std::max(size(), 0)); }

  template <class Call, class Target, class Source, class Op>
  void reduce_on_all(Call call, Target& target, const Source& source, Op& op, site where) const {
    const detail::buffer_pair buffers(source, target);
    const corbel_reduction how = detail::reduction_by<detail::element_of<Source>>(op);
    detail::check(call(handle_, buffers.target_for(buffers.source.size()), buffers.source.data(), buffers.source.size(),
                       &how, where.handle()));
  }

  corbel_team handle_{};
};

// The team of all locales.
inline team world() noexcept { return team(corbel_world()); }

// This locale takes part in no more collective calls. `state` is CORBEL_STOPPED or CORBEL_FAILED.
inline void publish_state(corbel_status state) { detail::check(corbel_publish_state(state)); }

// What that locale has published, or CORBEL_OK.
[[nodiscard]] inline corbel_status state_of(int locale, site where = std::source_location::current()) {
  corbel_status state = CORBEL_OK;
  detail::check(corbel_state_of(locale, &state, where.handle()));
  return state;
}

}  // namespace v1
}  // namespace corbel
