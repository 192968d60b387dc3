// The GPUs' side of one loop with a kernel: its memory, its copies and its launches.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <functional>
#include <map>
#include <span>
#include <vector>

#include "rt/gpu/loop/footprint.hpp"
#include "rt/gpu/loop/operands.hpp"
#include "rt/gpu/loop/split.hpp"
#include "rt/gpu/loop/task_lock.hpp"
#include "rt/gpu/loop/variants.hpp"
#include "rt/gpu/wait.hpp"

namespace corbel::rt::gpu {

// A *party* runs some of the loop's indices. Party 0 is the workers, and party n + 1 is GPU n.
//
// The steps are `plan`, `prepare`, `run` for each GPU that has indices, and `conclude`. Until `run`, a failure leaves
// every array with the values that it had.
class kernel_loop {
 public:
  // Waits for other loops over the same resident arrays.
  kernel_loop(const array::share& indices, const jit::kernel_form& form, void* const* arguments,
              const operand_list& operands);

  // One for each resident operand.
  [[nodiscard]] std::vector<tie> ties() const;

  // `parts` are the share's numbers, by party. False if two parties would write within one box of a resident array, as
  // interleaved slices can. It may be called again until `run`.
  bool plan(std::span<const corbel_range> parts);
  // Allocates and compiles, and gets the host what one party has written and another needs.
  void prepare();
  // Returns when the GPU has ended, also if it throws. Several GPUs may run at once.
  void run(device& on);
  // The same for a profile: it calls `started` before it waits, and returns when the GPU ended. `is_awaited` is as for
  // a driver's copy.
  clock::time_point run_in_stretches(device& on, bool is_awaited, const std::function<void()>& started);
  // Also after a failure. Folds the reductions' results into the arguments.
  void conclude();

 private:
  // What one party does with one cell.
  struct cell_use {
    bool is_resident = false;
    box room;
    box_set needed;
    box_set written;
    box_set disturbed;               // round all that it writes, gaps and all
    std::vector<lattice> scattered;  // written with gaps, and not resident
    box_set uploads;
    box_set downloads;
  };

  // What all of one party's chunks touch in one cell through one view. A strided loop has a chunk for each row.
  struct extent {
    box reach;
    box own;
    std::int64_t own_elements = 0;
    std::vector<lattice> pieces;  // of `own`, for a GPU that writes an array that is not resident
  };
  using extents = std::map<std::pair<const operand*, cell*>, extent>;

  struct planned_launch {
    corbel_chunk chunk;
    std::vector<std::pair<footprint, cell*>> touched;  // by operand
    std::vector<corbel_gpu_view> views;                // by operand
    std::vector<std::uint64_t> results;                // by item
    std::vector<corbel_gpu_reduction> reductions;      // by item
    std::vector<void*> arguments;
    const variant* code = nullptr;
  };

  struct party {
    std::map<cell*, cell_use> cells;
    std::vector<planned_launch> launches;
    bool has_run = false;
  };

  cell_list& cells_of(const array::held_array& array);
  void plan_chunk(planned_launch* launch, const corbel_chunk& chunk, std::span<const corbel_view> views,
                  extents& touched);
  static void add_use(cell_use& use, const operand& through, cell& in, const extent& touched);
  [[nodiscard]] bool has_clash() const;
  void upload_ahead_of_writers(std::size_t reader, cell& in, cell_use& use);
  void bind(planned_launch& launch, device& on);
  void start(party& own, device& on, bool is_awaited, stretches* marks);
  void note_writes(std::size_t writer);

  const array::share& indices_;
  const jit::kernel_form& form_;
  void* const* arguments_;
  const operand_list& operands_;
  std::vector<task_lock> locks_;
  std::map<const array::array_record*, cell_list> passing_;  // the arrays that are not resident
  std::vector<party> parties_;
};

}  // namespace corbel::rt::gpu
