// Broadcast: in the meeting if it is small, and otherwise down a tree that enters each host once.
#include <algorithm>

#include "rt/comm/team/collective.hpp"

namespace corbel::rt::comm::teams {

void pass_down(const collective& call, const tree_links& links, bytes_out data) noexcept {
  for (std::size_t offset = 0; offset < data.size(); offset += segment_bytes) {
    const bytes_out segment = data.subspan(offset, std::min(segment_bytes, data.size() - offset));
    if (links.parent >= 0) call.receive(links.parent, stage::downward, offset, segment);
    // Other hosts first, since they have the longer way to go.
    for (std::size_t child = links.child_count; child-- > 0;) {
      call.send(links.child_ranks[child], stage::downward, offset, segment);
    }
  }
}

}  // namespace corbel::rt::comm::teams

namespace teams = corbel::rt::comm::teams;

corbel_status corbel_team_broadcast(corbel_team team, void* data, size_t bytes, int root, corbel_site site) noexcept {
  return teams::run_collective(team, teams::call_kind::broadcast, site, [&](teams::collective& call) {
    call.call().bytes = bytes;
    call.set_root(root);
    call.require_buffer(data, bytes);
    const teams::roster& members = call.members();
    if (bytes > teams::note::capacity) {
      call.meet();
      teams::pass_down(call, members.by_host.links_of(members.rank, root), {static_cast<std::byte*>(data), bytes});
      return CORBEL_OK;
    }
    teams::note own(call.own_header());
    if (members.rank == root) own.set_payload(data, bytes);
    call.meet(own);
    if (members.rank != root) own.copy_payload_to(data, bytes);
    return CORBEL_OK;
  });
}
