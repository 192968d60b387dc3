// Statements: stretches of a task, with the variables that they write and read. A variable is the site that names it.
#pragma once

#include <cstdint>
#include <span>

#include "rt/task/trail/position.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::task {
struct carrier;
}

namespace corbel::rt::task::trail {

using telemetry::site_id;

// The numbers are those of profile::statement_kind.
enum class statement_kind : std::uint8_t { loop, assignment, region, creation, destruction };

// The site of the innermost statement of a nest.
inline site_id site_of_nest(node_id nest) noexcept { return static_cast<site_id>(node_at(nest).value >> 32U); }

// Does nothing unless `begin` is called, which is for while a profile is being taken.
class statement {
 public:
  statement() = default;
  statement(const statement&) = delete;
  statement& operator=(const statement&) = delete;
  ~statement() {
    if (on_ != nullptr) [[unlikely]]
      end();
  }

  // At most once. An unknown site among the variables is passed over.
  void begin(statement_kind kind, site_id site, std::span<const site_id> writes = {},
             std::span<const site_id> reads = {}) noexcept;
  // For a loop over a range, unless it only carries out the statement that the task is in.
  void begin_plain_loop(site_id site) noexcept;

 private:
  void end() noexcept;

  carrier* on_ = nullptr;
  std::uint64_t start_ = 0;
  node_id outside_ = 0;
  node_id inside_ = 0;
  bool is_loop_ = false;
};

}  // namespace corbel::rt::task::trail
