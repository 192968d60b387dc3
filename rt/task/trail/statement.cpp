// Beginning a statement that has run before, in the same nest, is one look-up.
#include "rt/task/trail/statement.hpp"

#include <utility>

#include "rt/task/trail/events.hpp"
#include "rt/task/worker.hpp"

namespace corbel::rt::task::trail {
namespace {

std::uint64_t hash_with(std::uint64_t hash, std::span<const site_id> variables) noexcept {
  constexpr std::uint64_t base = 0xd1342543de82ef95;
  for (const site_id each : variables) hash = (hash * base) + each;
  return ~hash * base;
}

node_id with_variables(node_id defined, node_kind role, std::span<const site_id> variables) noexcept {
  for (const site_id each : variables) {
    if (each != telemetry::unknown_site && defined != 0) defined = extend(defined, role, each);
  }
  return defined;
}

statement_kind kind_of_statement(node_id defined) noexcept {
  while (node_at(defined).outer != 0) defined = node_at(defined).outer;
  return static_cast<statement_kind>(node_at(defined).value >> 16U);
}

}  // namespace

void statement::begin(statement_kind kind, site_id site, std::span<const site_id> writes,
                      std::span<const site_id> reads) noexcept {
  if (this_worker == nullptr) return;
  position& at = this_worker->running->trail;
  const std::uint64_t head = std::uint64_t{static_cast<std::uint8_t>(kind)} << 16U | site;
  const std::uint64_t hash = hash_with(hash_with(head, writes), reads);
  inside_ = find(at.nest, node_kind::shortcut, hash);
  if (inside_ == 0) [[unlikely]] {
    const node_id defined = with_variables(
        with_variables(extend(0, node_kind::statement, head), node_kind::writes, writes), node_kind::reads, reads);
    const std::uint64_t value = std::uint64_t{site} << 32U | defined;
    const node_id found = defined != 0 ? extend_folded(at.nest, node_kind::nest, value) : 0;
    if (node_at(found).value != value || found == 0) return;  // the tree is full
    inside_ = add(at.nest, node_kind::shortcut, hash, found);
  }
  // Relaxed: a statistic.
  node_at(inside_).count.fetch_add(1, std::memory_order_relaxed);
  on_ = this_worker->running;
  start_ = start_of_event();
  is_loop_ = kind == statement_kind::loop;
  outside_ = std::exchange(at.nest, inside_);
}

void statement::begin_plain_loop(site_id site) noexcept {
  const node_id nest = this_worker != nullptr ? this_worker->running->trail.nest : 0;
  if (nest == 0 || site_of_nest(nest) != site) begin(statement_kind::loop, site);
}

void statement::end() noexcept {
  // A program may end one in another task, or out of order, or never. An end takes those inside it along.
  if (this_worker == nullptr || this_worker->running != on_) return;
  node_id around = on_->trail.nest;
  while (around > inside_) around = node_at(around).outer;
  if (around != inside_) return;
  const auto defined = static_cast<node_id>(node_at(inside_).value);
  on_->trail.nest = outside_;
  if (is_loop_) on_->trail.follows = defined;
  if (start_ != 0) [[unlikely]]
    record_statement(start_, kind_of_statement(defined), site_of_nest(inside_));
}

}  // namespace corbel::rt::task::trail
