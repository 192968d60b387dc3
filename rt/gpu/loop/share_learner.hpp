// Finding the quickest way to split one loop, from the times of its runs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace corbel::rt::gpu {

// Each party's fraction of the indices: the workers', and then each GPU's. They add up to 1.
using fractions = std::vector<double>;

// A split at which all parties end together is not always the best: they may compete for memory or cores, and starting
// a GPU has a cost. So three *ways* are timed: that split, the GPUs alone, and the workers alone. The quickest is kept,
// and the others are tried again at growing intervals.
class share_learner {
 public:
  explicit share_learner(std::size_t gpus);

  [[nodiscard]] fractions next() const;

  struct party_run {
    double indices;
    double seconds;
  };
  // Of a run that was split as `next` said. `seconds` is that of all of it.
  void learn(std::span<const party_run> parties, double seconds);

  // The GPUs had no room for this fraction of the indices. They get less from now on, and in the end none.
  void note_no_room(double on_gpus);

 private:
  enum way : std::uint8_t { together, gpus_alone, workers_alone };

  struct record {
    std::array<double, 4> latest{};  // seconds for an index; 0 where there is none
    std::size_t runs = 0;
    std::uint64_t due = 0;  // the run at which it is tried again
    unsigned trials = 0;

    // The least, since a disturbance only ever adds time.
    [[nodiscard]] double cost() const noexcept;
  };

  [[nodiscard]] bool takes_part(std::size_t party) const noexcept;
  [[nodiscard]] bool has_room_for(way wanted) const noexcept;
  void keep_within_room() noexcept;
  void learn_speeds(std::span<const party_run> parties);
  void end_trial();
  void choose();
  void change_to(way next_way) noexcept;

  std::array<record, 3> ways_{};
  std::array<fractions, 3> splits_;
  std::vector<double> best_speeds_;  // indices a second, by party
  way now_ = together;
  way best_ = together;
  double most_on_gpus_ = 1;
  double cost_when_chosen_ = 0;  // of the best, at the end of the latest trial
  bool is_settling_ = true;      // the first run of a way compiles, and moves resident elements
  int trial_runs_left_;
  std::uint64_t run_ = 0;
};

}  // namespace corbel::rt::gpu
