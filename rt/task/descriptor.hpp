// A task before it starts, and the record that it has while it runs.
#pragma once

#include <corbel/abi/task.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "rt/base/cpu.hpp"
#include "rt/task/trail/tree.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::task {

using telemetry::site_id;
class scope;
struct local_value;

constexpr std::size_t argument_words = 5;
using argument_block = std::array<std::uint64_t, argument_words>;

// Queues hold descriptors by value, so a spawn allocates nothing and a thief has nothing to give back.
struct alignas(cache_line) descriptor {
  corbel_task_fn body;
  scope* parent;  // null for a task that nobody joins
  site_id site;
  trail::node_id origin;  // 0 unless a profile is being taken
  argument_block argument;
};
static_assert(sizeof(descriptor) == cache_line);

template <class Argument>
descriptor describe(corbel_task_fn body, scope* parent, site_id site, const Argument& argument,
                    trail::node_id origin = 0) noexcept {
  static_assert(sizeof(Argument) <= sizeof(argument_block) && std::is_trivially_copyable_v<Argument>);
  descriptor made{body, parent, site, origin, {}};
  std::memcpy(made.argument.data(), &argument, sizeof argument);
  return made;
}

template <class Argument>
Argument argument_as(const void* block) noexcept {
  Argument argument;
  std::memcpy(&argument, block, sizeof argument);
  return argument;
}

// Lives on the stack of the carrier that runs the task.
struct frame {
  scope* parent = nullptr;
  frame* below = nullptr;  // the task that runs this one inline, in its join
  local_value* locals = nullptr;
  site_id site = telemetry::unknown_site;
  site_id mark = telemetry::unknown_site;  // see restrictions.hpp; without one, the task has its scope's
};

}  // namespace corbel::rt::task
