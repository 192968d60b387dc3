// A profile: all that a view needs, with no reference to the machine that it was taken on. docs/profile-format.md
// describes its JSON.
//
// Tables refer to each other by index, and `none` is no row. A node's `outer` is `none` or less than its own index.
// Names are the program's own bytes: they may hold control characters, and need not be UTF-8.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rt/telemetry/report.hpp"

namespace corbel::rt::profile {

using row = std::uint32_t;
constexpr row none = 0xffffffff;

// What is not known is empty or 0.
struct frame {
  std::string function = {};  // demangled
  std::string file = {};
  std::uint32_t line = 0;
  std::string module = {};
  std::uint64_t offset = 0;  // in the module
  bool inlined = false;      // into the frame outside it
  // Corbel's library and headers, what those call in the system's, and what starts a thread or the process.
  bool is_runtime = false;
  bool operator==(const frame&) const = default;
};

// Stacks form a tree, which goes on through spawns and across locales. Of a recursion, only the first turns are kept.
struct stack_node {
  row outer = none;
  row frame = none;
  bool starts_task = false;  // `outer` is the stack that spawned it
  bool operator==(const stack_node&) const = default;
};

// An array with all its slices and parts, a coarray, or a name that a statement gave. The place is where it was made.
struct variable {
  std::string name = {};  // empty for an array that has none
  std::string file = {};
  std::uint32_t line = 0;
  bool operator==(const variable&) const = default;
};

enum class statement_kind : std::uint8_t {
  loop,
  assignment,   // also a gather or a scatter
  region,       // marked by the program
  creation,     // of a distributed array, which it writes
  destruction,  // of one, likewise
  // The rest never have a statement inside them. Only those that were sampled are listed, and `runs` is 0: the traffic
  // has their counts.
  get,  // reads its array, if it has one
  put,  // writes it, as does the next
  atomic,
  barrier,
  collective,
  upload,    // to a GPU; reads its array
  download,  // writes it
};
constexpr std::array<std::string_view, 12> statement_kind_names{"loop",        "assignment", "region", "creation",
                                                                "destruction", "get",        "put",    "atomic",
                                                                "barrier",     "collective", "upload", "download"};

// One that ran is listed even if no sample fell in it, since others depend on it.
struct statement {
  statement_kind kind = statement_kind::region;
  std::string file = {};
  std::uint32_t line = 0;
  std::vector<row> writes = {};  // variables, ascending
  std::vector<row> reads = {};
  std::uint64_t runs = 0;  // how often it was begun, on all locales together
  bool operator==(const statement&) const = default;
};

// The statements that a sample is in form a tree too. It also goes on through spawns and across locales.
struct nest_node {
  row outer = none;
  row statement = none;
  bool operator==(const nest_node&) const = default;
};

// A worker that has nothing to run but has blocked tasks is waiting, at the stack of one of those.
enum class state : std::uint8_t { computing, communication, synchronisation, allocating, idle };
constexpr std::array<std::string_view, 5> state_names{"computing", "communication", "synchronisation", "allocating",
                                                      "idle"};

struct sample {
  int locale = 0;
  int worker = 0;
  state doing = state::computing;
  row stack = none;
  row nest = none;
  row follows = none;  // at a barrier or in a collective: the loop statement that the task ended last
  // The worker's time. Those of one worker add up to about the profile's length.
  std::uint64_t ticks = 0;
  // Time for which tasks were blocked here while the worker was charged elsewhere. It is no part of the total.
  std::uint64_t overlapped_ticks = 0;
  bool operator==(const sample&) const = default;
};

enum class event_kind : std::uint8_t { task, statement, message };

// Tasks and statements on one track nest properly. A worker has a track for each task that is blocked at a time.
struct event {
  event_kind kind = event_kind::task;
  int locale = 0;
  int worker = 0;  // -1 for another thread
  std::uint32_t track = 0;
  std::uint64_t start_ns = 0;  // since the profile began
  std::uint64_t length_ns = 0;
  // Rows of `labels`: where a task was spawned; a statement's kind and place; a message's operation, array and place.
  row label = none;
  int peer = -1;  // to which a message went; from which a task came
  std::uint64_t bytes = 0;
  bool operator==(const event&) const = default;
};

struct timeline {
  std::vector<std::string> labels = {};
  std::vector<event> events = {};
  std::uint64_t dropped = 0;  // for lack of room
  bool operator==(const timeline&) const = default;
};

struct profile {
  std::string job = {};
  std::string command = {};
  std::uint64_t tick_ns = 0;  // what one tick stands for
  std::uint64_t length_ns = 0;
  std::vector<int> workers = {};        // how many each locale has; 0 for one that is missing from the profile
  std::vector<std::string> flaws = {};  // sentences for the user, such as that a table was full
  std::vector<frame> frames = {};
  std::vector<stack_node> stacks = {};
  std::vector<variable> variables = {};
  std::vector<statement> statements = {};
  std::vector<nest_node> nests = {};
  std::vector<sample> samples = {};
  std::vector<telemetry::site_traffic> by_site = {};  // while it was taken
  std::vector<telemetry::peer_traffic> by_peer = {};
  // By file and line: the program's lines that the tables name, and a few around each, if the file was found.
  std::map<std::string, std::map<std::uint32_t, std::string>> sources = {};
  timeline events = {};  // empty unless it was asked for
  bool operator==(const profile&) const = default;
};

}  // namespace corbel::rt::profile
