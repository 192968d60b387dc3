// Folding two notes.
#include "rt/comm/team/note.hpp"

namespace corbel::rt::comm::teams {

void fold(note& left, const note& right, const fold_rule& rule) noexcept {
  if (left.outcome != verdict::agreed || right.outcome != verdict::agreed) [[unlikely]] {
    if (right.outcome > left.outcome) left = right;
    return;
  }
  if (left.call != right.call) [[unlikely]] {
    left.outcome = verdict::calls_differ;
    return left.set_payload(static_cast<const note_header*>(&right), sizeof(note_header));
  }
  if (right.payload_bytes == 0) return;
  if (left.payload_bytes == 0) return left.set_payload(right.payload.data(), right.payload_bytes);
  // These two agree with each other but not with the member that folds them. Its own note will spoil the result.
  if (rule.how == nullptr || left.call != rule.call) return;
  rule.how->apply(left.payload.data(), right.payload.data(), left.payload_bytes);
}

}  // namespace corbel::rt::comm::teams
