// One locale's part of a profile, as it travels to whoever assembles them. It is never stored.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rt/task/trail/events.hpp"
#include "rt/task/trail/tree.hpp"
#include "rt/telemetry/report.hpp"
#include "rt/telemetry/stack/modules.hpp"

namespace corbel::rt::profile {

// As in the tree. A call's value is its module's number above an offset.
struct part_node {
  static constexpr unsigned offset_bits = 48;
  static constexpr std::uint64_t in_no_module = 0xffff;

  task::trail::node_id outer = 0;
  task::trail::node_kind kind = task::trail::node_kind::unfinished;
  std::uint64_t value = 0;
  std::uint64_t count = 0;
};

struct part_site {
  std::string file;
  std::uint32_t line = 0;
  std::string name;
};

struct locale_part {
  int locale = 0;
  std::string directory = {};  // from which sites name their files
  std::uint64_t tick_ns = 0;
  std::uint64_t began = 0;  // see `wall_time`
  std::uint64_t length_ns = 0;
  std::vector<std::uint64_t> threadless_ns = {};  // by worker: before it had a thread
  telemetry::report traffic = {};                 // with the job's name, command and size
  std::vector<telemetry::module_file> modules = {};
  std::vector<part_site> sites = {};  // by id
  std::vector<part_node> nodes = {};  // by id; each `outer` is less than that
  std::vector<task::trail::event> events = {};
  std::uint64_t dropped_events = 0;
};

std::string encode(const locale_part& part);
// Throws a failure if it is damaged, or of another version.
locale_part decode_part(std::string_view bytes);

}  // namespace corbel::rt::profile
