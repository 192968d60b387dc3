// Reductions and scans. The order in which values are combined depends on the team's layout alone, never on timing.
#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "rt/base/sized_struct.hpp"
#include "rt/comm/access/atomic_word.hpp"
#include "rt/comm/team/collective.hpp"

namespace corbel::rt::comm::teams {
namespace {

// One member's buffers for the way up a tree, one segment at a time.
class tree_fold {
 public:
  // Takes its memory, and then meets the others. `spare` buffers are the caller's.
  tree_fold(collective& call, const tree_links& links, std::size_t bytes, combiner& how, std::size_t spare = 0)
      : call_(call),
        links_(links),
        how_(how),
        total_(bytes),
        step_(std::min(bytes, std::max<std::size_t>(1, segment_bytes / how.element_bytes()) * how.element_bytes())),
        stride_(round_up(step_, cache_line)),
        memory_(call.take_scratch(stride_ * (spare + (links.child_count != 0 ? links.child_count + 1 : 0)))),
        spare_(spare) {
    call.meet();
  }

  // Calls `visit(offset, bytes)` for each segment.
  template <class Visit>
  void for_each_segment(Visit visit) const noexcept {
    for (std::size_t offset = 0; offset < total_; offset += step_) visit(offset, std::min(step_, total_ - offset));
  }

  // Returns the fold of this member's subtree, and sends it to the parent. With `keeps_prefixes`, `prefix(i)` is then
  // the fold of all in the subtree that precedes child i.
  bytes_in fold_up(std::size_t offset, bytes_in own, bool keeps_prefixes = false) noexcept {
    const std::size_t children = links_.child_count;
    std::array<std::optional<collective::incoming>, tree_links::max_children> arriving;
    for (std::size_t child = 0; child < children; ++child) {
      arriving[child].emplace(call_, links_.child_ranks[child], stage::upward, offset,
                              bytes_out(prefix(child + 1), own.size()));
    }
    std::byte* sum = children != 0 ? prefix(0) : nullptr;
    if (children != 0) std::memcpy(sum, own.data(), own.size());
    for (std::size_t child = 0; child < children; ++child) {
      arriving[child]->wait();
      if (keeps_prefixes) {
        sum = prefix(child + 1);
        std::memcpy(sum, combined(prefix(child), sum, own.size()), own.size());
      } else {
        how_.apply(sum, prefix(child + 1), own.size());
      }
    }
    const bytes_in folded = children != 0 ? bytes_in(sum, own.size()) : own;
    if (links_.parent >= 0) call_.send(links_.parent, stage::upward, offset, folded);
    return folded;
  }

  // The two combined in spare buffer 0.
  const std::byte* combined(const std::byte* left, const std::byte* right, std::size_t bytes) noexcept {
    std::memcpy(spare(0), left, bytes);
    how_.apply(spare(0), right, bytes);
    return spare(0);
  }

  [[nodiscard]] std::byte* spare(std::size_t index) const noexcept { return memory_.get() + index * stride_; }
  [[nodiscard]] std::byte* prefix(std::size_t child) const noexcept { return spare(spare_ + child); }

 private:
  collective& call_;
  tree_links links_;
  combiner& how_;
  std::size_t total_;
  std::size_t step_;
  std::size_t stride_;
  scratch memory_;
  std::size_t spare_;
};

// Unless the operation commutes, a tree must keep the ranks in order, even if it then enters a host more than once.
const grouping& grouping_for(const roster& members, bool commutative) noexcept {
  return commutative ? members.by_host : members.by_run;
}

bool fits_meeting(const roster& members, std::size_t bytes, bool commutative) noexcept {
  return bytes <= note::capacity && (commutative || members.hosts_are_runs());
}

// The program's function may have failed on some members alone, in the meeting or after it.
void agree_on_success(collective& call, const combiner& how) {
  if (how.may_fail()) call.meet(how.has_failed() ? verdict::function_failed : verdict::agreed);
}

// `target` may be null.
void reduce_in_meeting(collective& call, bytes_in source, std::byte* target, combiner& how) {
  note own(call.own_header());
  own.set_payload(source.data(), source.size());
  call.meet(own, &how);
  agree_on_success(call, how);
  if (target != nullptr) own.copy_payload_to(target, source.size());
}

void reduce_by_tree(collective& call, bytes_in source, std::byte* target, combiner& how, bool commutative, int root) {
  const int rank = call.members().rank;
  const int top = commutative ? root : 0;
  tree_fold tree(call, grouping_for(call.members(), commutative).links_of(rank, top), source.size(), how);
  tree.for_each_segment([&](std::size_t offset, std::size_t bytes) {
    const bytes_in folded = tree.fold_up(offset, source.subspan(offset, bytes));
    if (rank == top && rank == root) {
      std::memmove(target + offset, folded.data(), bytes);
    } else if (rank == top) {
      call.send(root, stage::sideways, offset, folded);
    } else if (rank == root) {
      call.receive(top, stage::sideways, offset, {target + offset, bytes});
    }
  });
}

void reduce(collective& call, bytes_in source, std::byte* target, combiner& how, bool commutative) {
  const int root = call.call().root;
  if (fits_meeting(call.members(), source.size(), commutative)) {
    return reduce_in_meeting(call, source, call.members().rank == root ? target : nullptr, how);
  }
  reduce_by_tree(call, source, target, how, commutative, root);
  agree_on_success(call, how);
}

// Sums go up the tree. Then each member is told the fold of all that precedes its subtree.
void scan(collective& call, bytes_in source, std::byte* target, combiner& how) {
  const tree_links links = call.members().by_run.links_of(call.members().rank, 0);
  const bool is_first = links.parent < 0;
  const bool inclusive = call.call().kind == call_kind::inclusive_scan;
  tree_fold tree(call, links, source.size(), how, 3);
  tree.for_each_segment([&](std::size_t offset, std::size_t bytes) {
    std::byte* const before = tree.spare(1);
    // The program's function is promised aligned elements, which the caller's buffer need not have.
    std::byte* const own = tree.spare(2);
    std::memcpy(own, source.data() + offset, bytes);
    tree.fold_up(offset, {own, bytes}, true);
    if (!is_first) call.receive(links.parent, stage::downward, offset, {before, bytes});
    const auto after_before = [&](const std::byte* part) {
      return is_first ? part : tree.combined(before, part, bytes);
    };
    for (std::size_t child = links.child_count; child-- > 0;) {
      call.send(links.child_ranks[child], stage::downward, offset, {after_before(tree.prefix(child)), bytes});
    }
    if (inclusive || !is_first) std::memcpy(target + offset, inclusive ? after_before(own) : before, bytes);
  });
  agree_on_success(call, how);
}

// Checks the reduction, and writes it into the call's signature.
combiner combiner_for(collective& call, const corbel_reduction* how) {
  call.require(is_understood(how),
               "the reduction is null, lacks its size, or sets a field that only a newer Corbel has");
  signature& agreed = call.call();
  if (how->combine != nullptr) {
    call.require(how->element_bytes != 0, "the reduction's element_bytes is zero");
    agreed.detail = how->element_bytes;
    agreed.commutative = static_cast<std::uint8_t>(how->commutative != 0);
    return {how->combine, how->context, how->element_bytes, true};
  }
  const corbel_combine_fn function = built_in(how->type, how->op);
  call.require(function != nullptr,
               "the reduction has no function, and its operation is not one that reduces values of its type");
  agreed.type = static_cast<std::uint8_t>(how->type);
  agreed.op = static_cast<std::uint8_t>(how->op);
  agreed.commutative = 1;
  return {function, nullptr, size_of(how->type), false};
}

corbel_status run_reduction(corbel_team handle, call_kind kind, const void* source, void* target, std::size_t count,
                            const corbel_reduction* described, int root, corbel_site site) noexcept {
  return run_collective(handle, kind, site, [&](collective& call) -> corbel_status {
    combiner how = combiner_for(call, described);
    std::size_t bytes = 0;
    // The limit keeps the size of a tree's buffers from overflowing too.
    call.require(!__builtin_mul_overflow(count, how.element_bytes(), &bytes) && bytes <= max_buffer_bytes,
                 impossible_size);
    call.call().bytes = bytes;
    call.set_root(root);
    call.require_buffer(source, bytes);
    if (kind != call_kind::reduce || call.members().rank == root) call.require_buffer(target, bytes);
    const bytes_in from(static_cast<const std::byte*>(source), bytes);
    auto* const into = static_cast<std::byte*>(target);
    const bool commutative = call.call().commutative != 0;
    try {
      if (kind == call_kind::all_reduce) {
        all_reduce(call, from.data(), {into, bytes}, how, commutative);
      } else if (kind == call_kind::reduce) {
        reduce(call, from, into, how, commutative);
      } else {
        scan(call, from, into, how);
      }
    } catch (const failure& caught) {
      if (!how.has_failed() || caught.status() != CORBEL_ABANDONED) throw;
      return how.raise_failure();
    }
    return CORBEL_OK;
  });
}

}  // namespace

void all_reduce(collective& call, const std::byte* source, bytes_out target, combiner& how, bool commutative) {
  const roster& members = call.members();
  const bytes_in from(source, target.size());
  if (fits_meeting(members, from.size(), commutative)) return reduce_in_meeting(call, from, target.data(), how);
  reduce_by_tree(call, from, target.data(), how, commutative, 0);
  pass_down(call, members.by_host.links_of(members.rank, 0), target);
  agree_on_success(call, how);
}

}  // namespace corbel::rt::comm::teams

namespace teams = corbel::rt::comm::teams;

corbel_status corbel_team_reduce(corbel_team team, void* target, const void* source, size_t count,
                                 const corbel_reduction* how, int root, corbel_site site) noexcept {
  return teams::run_reduction(team, teams::call_kind::reduce, source, target, count, how, root, site);
}

corbel_status corbel_team_all_reduce(corbel_team team, void* target, const void* source, size_t count,
                                     const corbel_reduction* how, corbel_site site) noexcept {
  return teams::run_reduction(team, teams::call_kind::all_reduce, source, target, count, how, 0, site);
}

corbel_status corbel_team_inclusive_scan(corbel_team team, void* target, const void* source, size_t count,
                                         const corbel_reduction* how, corbel_site site) noexcept {
  return teams::run_reduction(team, teams::call_kind::inclusive_scan, source, target, count, how, 0, site);
}

corbel_status corbel_team_exclusive_scan(corbel_team team, void* target, const void* source, size_t count,
                                         const corbel_reduction* how, corbel_site site) noexcept {
  return teams::run_reduction(team, teams::call_kind::exclusive_scan, source, target, count, how, 0, site);
}
