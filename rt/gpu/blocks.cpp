// Allocating and freeing blocks of a GPU's memory.
#include <fmt/core.h>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/process.hpp"
#include "rt/base/text.hpp"
#include "rt/gpu/device.hpp"
#include "rt/gpu/live_blocks.hpp"
#include "rt/gpu/stock.hpp"

namespace corbel::rt::gpu {
namespace {

[[noreturn]] void throw_full(const device& on, std::size_t bytes, site_id site) {
  const device_traits& traits = on.driver->traits();
  std::string text = fmt::format("GPU {} ({}) has no room for {} at {}\n  This locale uses {} of its {}", on.number,
                                 printable(traits.name), format_size(bytes), telemetry::describe_site(site),
                                 format_size(on.memory->in_use()), format_size(traits.memory));
  if (bytes > traits.largest_block && traits.largest_block < traits.memory) {
    text += fmt::format(", and one block can have at most {}", format_size(traits.largest_block));
  }
  throw failure(CORBEL_NO_MEMORY, text + '.');
}

}  // namespace

owned_block allocate(device& on, std::size_t bytes, site_id site, block_use use) {
  auto made = std::make_unique<block>(block{on, nullptr, bytes, site});
  const stock::lot taken = on.memory->take(bytes, use == block_use::temporary);
  if (taken.native == nullptr) throw_full(on, bytes, site);
  made->native = taken.native;
  try {
    register_block(*made, {use, taken.bytes});
  } catch (...) {
    on.memory->give_back(taken, false);
    throw;
  }
  return owned_block(made.release());
}

void block_deleter::operator()(block* owned) const noexcept {
  // The child of a fork has none of the driver's threads, and may find any lock held.
  if (is_forked()) return;
  const std::optional<block_terms> terms = unregister_block(owned);
  if (!terms) {
    fatal({"corbel_gpu_deallocate was given 0x", digits(reinterpret_cast<std::uintptr_t>(owned), 16),
           ", which is not a live block of GPU memory: perhaps a double free\n  Free each block once."});
  }
  // After the job this may be a static object's destructor, and the driver's own may have run.
  if (is_running())
    owned->owner.memory->give_back({owned->native, terms->capacity}, terms->use == block_use::temporary);
  delete owned;
}

}  // namespace corbel::rt::gpu
