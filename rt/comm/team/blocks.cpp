// Collective allocation. Each member keeps a table of all the blocks, so finding one takes no message.
#include <corbel/abi/memory.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "rt/comm/address.hpp"
#include "rt/comm/team/collective.hpp"

namespace corbel::rt::comm::teams {
namespace {

struct block_entry {
  corbel_gptr start;
  std::uint64_t id;  // of the table, if this member has rank 0
};

// Constant while the record has an id.
struct block_table : registered {
  std::uint64_t team = 0;
  std::vector<block_entry> by_rank;
};

constinit registry<block_table> all_blocks;

void forget(block_table& table) noexcept {
  table.by_rank = std::vector<block_entry>();
  all_blocks.remove(table);
}

corbel_team_blocks allocate_blocks(collective& call, std::uint64_t team_id, std::size_t bytes, std::size_t alignment) {
  void* address = nullptr;
  const telemetry::site_id site = telemetry::site_of_kind(call.site(), telemetry::site_kind::team);
  const corbel_status status = corbel_allocate_zeroed(&address, bytes, alignment, telemetry::handle_of(site));
  if (status != CORBEL_OK) {
    const error_ptr why = take_error(status);
    call.refuse(status, why ? why->message() : "out of memory");
  }
  std::unique_ptr<void, decltype(&corbel_deallocate)> own(address, corbel_deallocate);

  std::vector<block_entry> entries = all_gather(call, block_entry{to_global(address), fresh_id()});
  const std::uint64_t id = entries.front().id;
  block_table* const table = call.prepare([&] {
    return &all_blocks.add(id, [&](block_table& made) {
      made.team = team_id;
      made.by_rank = std::move(entries);
    });
  });
  try {
    // After this every member knows the handle, wherever it is passed.
    call.meet();
  } catch (...) {
    forget(*table);
    throw;
  }
  ++call.of().allocations;
  [[maybe_unused]] const void* const now_the_tables = own.release();
  return {id};
}

void deallocate_blocks(collective& call, std::uint64_t team_id, corbel_team_blocks blocks) {
  block_table* const table = all_blocks.find(blocks.opaque);
  call.call().detail = blocks.opaque;
  call.require(table != nullptr && table->team == team_id,
               "the blocks were not allocated by this team, or have been freed");
  const auto free_own = [&] {
    corbel_deallocate(own_address(at(table->by_rank, call.members().rank).start, 0));
    forget(*table);
    --call.of().allocations;
  };
  try {
    call.meet();
  } catch (const failure& caught) {
    // With a member gone for good the call can never succeed, and all that could use the block have come.
    if (caught.status() == CORBEL_STOPPED || caught.status() == CORBEL_FAILED) free_own();
    throw;
  }
  free_own();
}

}  // namespace
}  // namespace corbel::rt::comm::teams

namespace teams = corbel::rt::comm::teams;

corbel_status corbel_team_allocate(corbel_team_blocks* made, corbel_team team, size_t bytes, size_t alignment,
                                   corbel_site site) noexcept {
  if (made != nullptr) *made = {};
  return teams::run_collective(team, teams::call_kind::allocate, site, [&](teams::collective& call) {
    call.require(made != nullptr, "`made` is null");
    *made = teams::allocate_blocks(call, team.opaque, bytes, alignment);
    return CORBEL_OK;
  });
}

corbel_gptr corbel_team_blocks_at(corbel_team_blocks blocks, int rank) noexcept {
  const teams::block_table* const table = teams::all_blocks.find(blocks.opaque);
  if (table == nullptr || static_cast<size_t>(rank) >= table->by_rank.size()) [[unlikely]]
    return {};
  return teams::at(table->by_rank, rank).start;
}

corbel_status corbel_team_deallocate(corbel_team team, corbel_team_blocks blocks, corbel_site site) noexcept {
  return teams::run_collective(team, teams::call_kind::deallocate, site, [&](teams::collective& call) {
    teams::deallocate_blocks(call, team.opaque, blocks);
    return CORBEL_OK;
  });
}
