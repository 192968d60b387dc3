// Dividing a share's indices between the workers and the GPUs, at a fixed percentage or a learnt one.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <vector>

#include "rt/array/share.hpp"
#include "rt/gpu/loop/share_learner.hpp"

namespace corbel::rt::gpu {

struct loop_history;

class split {
 public:
  // `body` tells loops of one site apart.
  split(const array::share& indices, double cpu_share, std::size_t gpus, const void* body);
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
  loop_history* history_ = nullptr;  // null if the share is fixed
  bool is_timed_ = false;            // one run of a loop at a time is
  bool has_found_no_room_ = false;
};

}  // namespace corbel::rt::gpu
