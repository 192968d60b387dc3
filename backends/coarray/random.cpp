// RANDOM_INIT, which is not collective: the images agreed on a random number at their start.
#include <corbel/abi/job.h>

#include <atomic>

#include "backends/coarray/team.hpp"

// libgfortran's RANDOM_SEED.
extern "C" void _gfortran_random_seed_i4(int* size, corbel::caf::descriptor_head* put,
                                         corbel::caf::descriptor_head* get);

namespace corbel::caf {
namespace {

// Distinct inputs give distinct outputs that have nothing in common.
std::uint64_t scramble(std::uint64_t bits) noexcept {
  for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 29U) * 0x9e3779b97f4a7c15 + 1;
  return bits;
}

}  // namespace

CAF_ENTRY void _gfortran_caf_random_init(bool is_repeatable, bool is_image_distinct) noexcept {
  // Relaxed: only a count. Images that make the same calls without IMAGE_DISTINCT get the same seeds.
  static std::atomic<std::uint64_t> fresh_seeds[2];
  start_image(__builtin_return_address(0));
  std::uint64_t state = 0;
  if (!is_repeatable)
    state = job_seed() + fresh_seeds[is_image_distinct ? 1 : 0].fetch_add(1, std::memory_order_relaxed);
  state = scramble(state) + (is_image_distinct ? static_cast<std::uint64_t>(corbel_here()) + 1 : 0);

  execute({"RANDOM_INIT", CAF_CALLER}, [&] {
    int size = 0;
    _gfortran_random_seed_i4(&size, nullptr, nullptr);
    std::vector<std::uint32_t> seed(static_cast<std::size_t>(size));
    for (std::uint32_t& each : seed) each = static_cast<std::uint32_t>((state = scramble(state)) >> 32U);
    full_descriptor put{{seed.data(), -1, 4, 0, 1, type_code::integer, 0, 4}, {{1, 1, size}}};
    _gfortran_random_seed_i4(nullptr, &put.head, nullptr);
  });
}

}  // namespace corbel::caf
