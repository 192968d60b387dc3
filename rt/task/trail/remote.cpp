// A recursion across locales would add nodes at each turn, and no locale sees the whole stack to fold it. So a Bloom
// filter of the spawns so far goes along, and a task that repeats one of them passes on its own origin.
#include "rt/task/trail/remote.hpp"

#include "rt/base/process.hpp"
#include "rt/task/pool.hpp"
#include "rt/task/trail/origin.hpp"
#include "rt/task/trail/statement.hpp"

namespace corbel::rt::task::trail {
namespace {

// Where code is within its page is the same in every process.
constexpr std::uint64_t page_bytes = 4096;

std::uint64_t filter_bits(std::uint64_t hash) noexcept {
  std::uint64_t bits = 0;
  for (unsigned shift = 40; shift < 64; shift += 6) bits |= std::uint64_t{1} << (hash >> shift & 63U);
  return bits;
}

node_id outermost_of(node_id id) noexcept {
  while (node_at(id).outer != 0) id = node_at(id).outer;
  return id;
}

}  // namespace

remote_origin origin_for_another_locale(site_id site) noexcept {
  const node& own = node_at(origin_while_profiling(current_worker(), site));
  const auto here = static_cast<std::uint16_t>(process.locale);
  const auto nest = static_cast<node_id>(own.value);
  remote_origin sent{0, own.outer, nest, here, here, nest != 0 && site_of_nest(nest) == site ? 1U : 0U};

  std::uint64_t hash = telemetry::site_of(site).hash;
  node_id root = own.outer;
  for (; root != 0 && kind_of(root) != node_kind::remote_stack; root = node_at(root).outer) {
    hash = (hash + (node_at(root).value % page_bytes)) * 0x9e3779b97f4a7c15;
  }
  const std::uint64_t so_far = node_at(node_at(root).outer).value;
  sent.filter = so_far | filter_bits(hash);
  if (sent.filter != so_far) return sent;

  sent.stack = static_cast<node_id>(node_at(root).value);
  sent.stack_locale = static_cast<std::uint16_t>(node_at(root).value >> 32U);
  if (const node_id outermost = outermost_of(nest); kind_of(outermost) == node_kind::remote_nest) {
    sent.nest = static_cast<node_id>(node_at(outermost).value);
    sent.nest_locale = static_cast<std::uint16_t>(node_at(outermost).value >> 48U);
  }
  return sent;
}

node_id adopt(const remote_origin& arrived, site_id site) noexcept {
  if (!is_profiling()) return 0;
  const node_id stack = extend(extend(0, node_kind::spawn_filter, arrived.filter), node_kind::remote_stack,
                               std::uint64_t{arrived.stack_locale} << 32U | arrived.stack);
  const std::uint64_t innermost = arrived.is_statements_own != 0 ? site : telemetry::other_sites;
  const std::uint64_t nest = std::uint64_t{arrived.nest_locale} << 48U | innermost << 32U | arrived.nest;
  return extend(stack, node_kind::origin, arrived.nest != 0 ? extend(0, node_kind::remote_nest, nest) : 0);
}

}  // namespace corbel::rt::task::trail
