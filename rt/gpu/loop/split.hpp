// Dividing a share's indices between the workers and the GPUs, at a fixed percentage or a learnt one.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <vector>

#include "rt/array/share.hpp"
#include "rt/gpu/loop/share_learner.hpp"

namespace corbel::rt::gpu {

struct loop_history;

// A resident array that a loop uses. Loops that pass its elements to each other learn one split together: with a split
// each, they would move the elements between the parties at every turn, and each would upset the others' times.
struct tie {
  loop_history** leader;
  bool is_written;
};

class split {
 public:
  // `body` tells loops of one site apart.
  split(const array::share& indices, double cpu_share, std::size_t gpus, const void* body,
        std::span<const tie> ties = {});
  split(const split&) = delete;
  split& operator=(const split&) = delete;
  ~split();

  // The share's numbers, by party: whole rows, in order.
  [[nodiscard]] std::span<const corbel_range> parts() const noexcept { return parts_; }
  void give_all_to(std::size_t party) noexcept;
  // For a GPU that is full. False if the share is fixed, or they have nothing already.
  bool give_gpus_less();
  [[nodiscard]] bool has_found_no_room() const noexcept { return has_found_no_room_; }

  // After a run that went well: how long each party took, and all.
  void learn(std::span<const double> party_seconds, double seconds);

 private:
  std::vector<corbel_range> parts_;
  const array::share& indices_;
  loop_history* history_ = nullptr;    // null if the share is fixed
  const loop_history* own_ = nullptr;  // the same, unless this loop follows another
  bool is_timed_ = false;              // one run of a loop at a time is
  bool has_found_no_room_ = false;
};

}  // namespace corbel::rt::gpu
