#include "rt/gpu/loop/split.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <map>
#include <mutex>
#include <tuple>

#include "rt/base/log.hpp"

namespace corbel::rt::gpu {

// Under the mutex of `histories`.
struct loop_history {
  explicit loop_history(std::size_t gpus) : learner(gpus), round_runs(gpus + 1) {}

  share_learner learner;
  // A *round* is the runs of this loop and its followers until one of them comes again. It is learnt from as one run.
  std::vector<const loop_history*> round_loops;
  std::vector<share_learner::party_run> round_runs;
  double round_seconds = 0;
  bool is_being_timed = false;
  long percent_told = -1;
};

namespace {

struct histories {
  std::mutex guard;
  // By site, body, and the size to within a factor of two.
  std::map<std::tuple<telemetry::site_id, const void*, int>, loop_history> of_loops;
};

// Never destroyed: the process may exit during a loop.
histories& all_histories() {
  static auto* const instance = new histories;
  return *instance;
}

std::vector<corbel_range> parts_for(const array::share& indices, const fractions& by_party) {
  const std::int64_t row = indices.row_length();
  const std::int64_t rows = indices.size() / row;
  std::vector<corbel_range> parts;
  long double so_far = 0;
  std::int64_t first = 0;
  for (const double each : by_party) {
    so_far += each;
    const bool is_last = parts.size() + 1 == by_party.size();
    const std::int64_t end =
        is_last ? rows : std::min<std::int64_t>(std::llround(so_far * static_cast<long double>(rows)), rows);
    parts.push_back({std::exchange(first, end * row), end * row});
  }
  return parts;
}

// Of several, always the same one, so that groups which meet become one.
loop_history& leader_for(loop_history& own, std::span<const tie> ties) noexcept {
  loop_history* found = nullptr;
  for (const tie& each : ties) {
    if (*each.leader != nullptr && (found == nullptr || std::less()(*each.leader, found))) found = *each.leader;
  }
  if (found == nullptr) found = &own;
  for (const tie& each : ties) {
    if (each.is_written || *each.leader != nullptr) *each.leader = found;
  }
  return *found;
}

void end_round(loop_history& of, telemetry::site_id site) {
  const double seconds = std::exchange(of.round_seconds, 0);
  of.learner.learn(of.round_runs, seconds);
  of.round_loops.clear();
  std::ranges::fill(of.round_runs, share_learner::party_run{});
  const long percent = std::lround(100 * of.learner.next()[0]);
  if (std::exchange(of.percent_told, percent) == percent) return;
  log_debug(fmt::format("the loop at {} took {:.3g} s, and goes on with a CPU share of {}%",
                        telemetry::describe_site(site), seconds, percent));
}

}  // namespace

split::split(const array::share& indices, double cpu_share, std::size_t gpus, const void* body,
             std::span<const tie> ties)
    : indices_(indices) {
  // A GPU rounds otherwise than a worker, so the copies of a replicated array would differ if their locales' splits
  // did.
  if (cpu_share == CORBEL_AUTOMATIC_SHARE && indices.indices().is_replicated()) cpu_share = 0;
  if (cpu_share != CORBEL_AUTOMATIC_SHARE) {
    fractions fixed(gpus + 1, (1 - cpu_share / 100) / static_cast<double>(gpus));
    fixed[0] = cpu_share / 100;
    parts_ = parts_for(indices, fixed);
    return;
  }
  const std::lock_guard hold(all_histories().guard);
  const auto size = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(indices.size())));
  loop_history& own = all_histories().of_loops.try_emplace({indices.site(), body, size}, gpus).first->second;
  own_ = &own;
  history_ = &leader_for(own, ties);
  if (!history_->is_being_timed && std::ranges::count(history_->round_loops, own_) != 0) {
    end_round(*history_, indices.site());
  }
  parts_ = parts_for(indices, history_->learner.next());
  is_timed_ = !std::exchange(history_->is_being_timed, true);
}

split::~split() {
  if (!is_timed_) return;
  const std::lock_guard hold(all_histories().guard);
  history_->is_being_timed = false;
}

bool split::give_gpus_less() {
  if (history_ == nullptr || parts_[0].last == indices_.size()) return false;
  const std::lock_guard hold(all_histories().guard);
  history_->learner.note_no_room(1 - static_cast<double>(parts_[0].last) / static_cast<double>(indices_.size()));
  parts_ = parts_for(indices_, history_->learner.next());
  return has_found_no_room_ = true;
}

void split::give_all_to(std::size_t party) noexcept {
  const std::int64_t size = parts_.back().last;
  for (std::size_t at = 0; at < parts_.size(); ++at) parts_[at] = {at <= party ? 0 : size, at < party ? 0 : size};
}

void split::learn(std::span<const double> party_seconds, double seconds) {
  if (!is_timed_) return;
  const std::lock_guard hold(all_histories().guard);
  history_->round_loops.push_back(own_);
  history_->round_seconds += seconds;
  for (std::size_t party = 0; party < parts_.size(); ++party) {
    history_->round_runs[party].indices += static_cast<double>(parts_[party].last - parts_[party].first);
    history_->round_runs[party].seconds += party_seconds[party];
  }
}

}  // namespace corbel::rt::gpu
