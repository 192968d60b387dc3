#include "rt/gpu/loop/share_learner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace corbel::rt::gpu {
namespace {

constexpr int runs_to_balance = 6;
constexpr int runs_of_a_trial = 3;
constexpr double first_share_of_workers = 0.125;
constexpr double least_fraction = 1.0 / 512;  // a party with no index could not show its speed

void normalise(fractions& split) {
  const double sum = std::accumulate(split.begin(), split.end(), 0.0);
  for (double& each : split) each /= sum;
}

}  // namespace

double share_learner::record::cost() const noexcept {
  double least = std::numeric_limits<double>::infinity();
  for (const double each : latest) least = each > 0 ? std::min(least, each) : least;
  return least;
}

share_learner::share_learner(std::size_t gpus) : best_speeds_(gpus + 1), trial_runs_left_(runs_to_balance) {
  const std::array<double, 3> of_workers{first_share_of_workers, 0, 1};
  for (std::size_t at = 0; at < splits_.size(); ++at) {
    splits_[at].assign(gpus + 1, (1 - of_workers[at]) / static_cast<double>(gpus));
    splits_[at][0] = of_workers[at];
  }
}

fractions share_learner::next() const { return splits_[now_]; }

bool share_learner::takes_part(std::size_t party) const noexcept {
  return now_ == together || (party == 0) == (now_ == workers_alone);
}

bool share_learner::has_room_for(way wanted) const noexcept {
  return wanted == workers_alone || most_on_gpus_ >= (wanted == gpus_alone ? 1 : least_fraction);
}

void share_learner::keep_within_room() noexcept {
  fractions& split = splits_[together];
  const double on_gpus = 1 - split[0];
  if (on_gpus <= most_on_gpus_) return;
  for (double& each : split) each *= most_on_gpus_ / on_gpus;
  split[0] = 1 - most_on_gpus_;
}

void share_learner::note_no_room(double on_gpus) {
  most_on_gpus_ = 0.8 * std::min(most_on_gpus_, on_gpus);
  keep_within_room();
  best_ = has_room_for(together) ? together : workers_alone;
  ways_[best_] = {};
  trial_runs_left_ = runs_to_balance;
  now_ = best_;
  is_settling_ = true;
}

// The split moves towards the speeds, unless the parties already end within 5% of each other.
void share_learner::learn_speeds(std::span<const party_run> parties) {
  fractions by_speed(parties.size());
  double soonest = std::numeric_limits<double>::infinity();
  double latest = 0;
  for (std::size_t party = 0; party < parties.size(); ++party) {
    if (parties[party].indices == 0 || parties[party].seconds <= 0) continue;
    by_speed[party] = parties[party].indices / parties[party].seconds;
    best_speeds_[party] = std::max(best_speeds_[party], by_speed[party]);
    soonest = std::min(soonest, parties[party].seconds);
    latest = std::max(latest, parties[party].seconds);
  }
  if (latest <= 1.05 * soonest) return;
  normalise(by_speed);
  // Once it has been found, one disturbed run must not throw it far.
  const double weight = ways_[now_].trials == 0 ? 0.85 : 0.25;
  fractions& split = splits_[now_];
  for (std::size_t party = 0; party < parties.size(); ++party) {
    if (takes_part(party)) split[party] = std::max(std::lerp(split[party], by_speed[party], weight), least_fraction);
  }
  normalise(split);
  keep_within_room();
}

void share_learner::learn(std::span<const party_run> parties, double seconds) {
  ++run_;
  if (std::exchange(is_settling_, false)) return;
  double indices = 0;
  for (const party_run& each : parties) indices += each.indices;
  record& own = ways_[now_];
  own.latest[own.runs++ % own.latest.size()] = seconds / indices;
  learn_speeds(parties);
  if (trial_runs_left_ > 0) {
    const bool is_hopeless = now_ != together && own.cost() > 2 * ways_[best_].cost();
    if (--trial_runs_left_ > 0 && !is_hopeless) return;
    end_trial();
    cost_when_chosen_ = ways_[best_].cost();
  } else if (own.cost() > 1.5 * cost_when_chosen_) {
    // The work or the machine has changed, so nothing that is known still holds.
    *this = share_learner(parties.size() - 1);
    return;
  }
  choose();
}

// The worse a way is, the later it comes again, so that its trials take about a hundredth of the time.
void share_learner::end_trial() {
  trial_runs_left_ = 0;
  ++ways_[now_].trials;
  const way before = best_;
  if (ways_[now_].cost() < 0.98 * ways_[best_].cost()) best_ = now_;
  record& loser = ways_[best_ == now_ ? before : now_];
  const double excess = std::clamp(loser.cost() / ways_[best_].cost() - 1, 0.0, 1e6);
  const double runs =
      std::max(100 * (runs_of_a_trial + 1) * excess, std::ldexp(8, static_cast<int>(std::min(loser.trials, 12U))));
  loser.due = run_ + static_cast<std::uint64_t>(runs);
}

void share_learner::choose() {
  for (const way other : {together, gpus_alone, workers_alone}) {
    record& rival = ways_[other];
    if (other == best_ || !has_room_for(other)) continue;
    if (rival.trials == 0) {
      // Going by its speed beside the others, it might take many times as long.
      const double speed =
          other == workers_alone ? best_speeds_[0] : std::accumulate(best_speeds_.begin() + 1, best_speeds_.end(), 0.0);
      if (speed > 0 && speed * ways_[best_].cost() < 0.2) continue;
    } else if (run_ < rival.due && rival.cost() > 0.9 * ways_[best_].cost()) {
      continue;
    }
    rival.latest = {};
    trial_runs_left_ = runs_of_a_trial;
    return change_to(other);
  }
  change_to(best_);
}

void share_learner::change_to(way next_way) noexcept {
  is_settling_ = next_way != now_;
  now_ = next_way;
}

}  // namespace corbel::rt::gpu
