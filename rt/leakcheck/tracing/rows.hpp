// From a scan's groups to the rows of a report, with their stacks as a person wants to read them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rt/leakcheck/scan/scan.hpp"
#include "rt/telemetry/report.hpp"

namespace corbel::rt::leakcheck {

// This process's stacks, or those of a findings file.
struct stack_source {
  std::function<telemetry::stack_node(stack_id)> node;
  std::function<const telemetry::module_file*(std::uint32_t)> module;  // null if there is none
};

// Corbel's own frames are left out, and those before `main`. A block from malloc is counted to the innermost line that
// is not in a system library or header.
std::vector<telemetry::leak> rows_of(const stack_source& stacks, std::span<const block_group> groups, int locale);

// One of this process's stacks, for a block that is not in the heap. Only if telemetry::records_stacks is set.
std::vector<telemetry::frame> frames_of_stack(stack_id stack);

// Three headings, each with its stack.
std::string double_free_text(const stack_source& stacks, stack_id allocated, stack_id freed, stack_id freed_again);

std::string_view describe(scan_flaw flaw) noexcept;

}  // namespace corbel::rt::leakcheck
