// The bytes of a telemetry page: a header, then a log of records that only grows. docs/reports.md has the rules.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace corbel::rt::telemetry {

// The values are on the page. Add at the end, and name the new one below.
enum class operation : std::uint8_t { put, get, atomic, spawn, barrier, collective, handler, batch, upload, download };
constexpr std::array<std::string_view, 10> operation_names{"put",        "get",     "atomic", "spawn",  "barrier",
                                                           "collective", "handler", "batch",  "upload", "download"};

// What a site's blocks are. The values are on the page too.
enum class site_kind : std::uint8_t { block, array, region, aggregator, per_locale, team, gpu };
constexpr std::array<std::string_view, 7> site_kind_names{"block",      "array", "region", "aggregator",
                                                          "per_locale", "team",  "gpu"};

// A kind that a later version added reads as a plain block.
constexpr std::string_view name_of(site_kind kind) noexcept {
  const auto index = static_cast<std::size_t>(kind);
  return site_kind_names[index < site_kind_names.size() ? index : 0];
}

namespace format {

constexpr std::array<char, 8> magic{'C', 'O', 'R', 'B', 'E', 'L', 'T', 'P'};
constexpr std::uint32_t version = 3;

// The header and each record fill whole cache lines, so no two threads' counters share one.
constexpr std::size_t alignment = 64;

constexpr std::size_t max_text = 4096;  // a longer file or name is cut

// `running` in a dead page means that the locale had no chance to say more, as after SIGKILL.
enum class page_state : std::uint8_t {
  running = 1,
  finalized,
  exited,   // without corbel_finalize
  crashed,  // `signal` has the number
  followed  // it ended itself because the job had lost something else, which `cause` names
};

// An exit status as the header holds it, so that 0 can mean that there is none.
constexpr std::uint64_t status_word(int status) noexcept { return 0x100U | (static_cast<unsigned>(status) & 0xffU); }

struct header {
  // Written before the page gets its name.
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t bytes;  // of this header: where the log starts
  std::array<char, 32> job;
  std::uint32_t locale;
  std::uint32_t locales;
  std::uint32_t pid;
  std::uint32_t workers;
  std::uint64_t started;  // nanoseconds since 1970

  // Stored atomically at any time.
  std::uint64_t used;        // the end of the last whole record in the file
  std::uint64_t state;       // a page_state
  std::uint64_t incomplete;  // not 0 once something has been counted that the file does not hold
  std::uint64_t peak;
  std::uint64_t retained;
  std::uint64_t limit;

  std::uint64_t ended;  // like `started`, or 0. If the locale could not say, whoever first finds the page dead does
  std::uint64_t exit_status;
  std::uint64_t signal;
  std::uint64_t job_status;  // written by `corbel run` once the locale is dead

  // See inquiry.hpp. Askers write the first and the last.
  std::uint32_t bell;                      // a futex
  std::uint32_t takes_inquiries;           // a bit for each kind that the locale answers
  std::array<std::uint64_t, 4> inquiries;  // by kind: the argument of one that is not yet taken, or 0

  std::array<std::uint64_t, 8> reserved;  // zero

  // Like `job`, each is ended by a zero byte or by the array's end.
  std::array<char, 768> command;
  std::array<char, 256> cause;       // why the job ended; written before `state` or `job_status`
  std::array<char, 256> last_error;  // written on the way out, and so read only once the locale has ended
};
static_assert(sizeof(header) == 1536);

enum class record_kind : std::uint8_t { padding, site, memory, traffic, peers, worker };

// Written before `used` takes the record in, and never again.
struct record {
  std::uint32_t bytes;  // with this prefix
  record_kind kind;
  site_kind holds = site_kind::block;  // site
  std::array<std::uint8_t, 2> unused{};
  std::uint32_t first = 0;  // site: its id; memory: the site of row 0; peers: the peer of row 0; worker: its index
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;     // peers: operations in a row
  std::uint32_t line = 0;        // site
  std::uint32_t file_bytes = 0;  // site: the file follows the prefix, and the name follows the file
  std::uint32_t name_bytes = 0;
};
static_assert(sizeof(record) == 32);

// Every counter below has one writer at a time, the thread that holds its record, and only grows.

// Summed over threads: live == allocated - freed. One thread's difference may be negative, since a block can be freed
// by another thread than the one that allocated it.
struct tally {
  std::uint64_t count;
  std::uint64_t bytes;
};
// Further blocks, all of one size, so that a count is enough. `allocated` grows by `step` for each block, which lets
// the allocator use it as its position in a page.
struct uniform_tally {
  std::uint32_t bytes;  // this and `step` are 0 until the first count, and then never change
  std::uint32_t step;
  std::uint64_t allocated;
  std::uint64_t freed;
};
struct memory_row {
  tally allocated;
  tally freed;
  uniform_tally uniform;
  // Not counters, and readers ignore them: the allocator's own words, kept here so that one look-up finds both.
  std::array<std::uint64_t, 5> lane;
};

struct traffic_row {
  std::uint64_t key;  // from traffic_key; 0 while the row is free
  tally sent;
};

// Gauges, which only the worker writes.
struct worker_row {
  // Nanoseconds in which it has neither slept nor spun for work, in one word so that a reader never sees half a change:
  //   asleep: busy * 2        awake: (the monotonic clock - busy) * 2 + 1
  std::uint64_t busy;
  std::uint64_t waiting;  // its tasks that have started and do not run now; signed
};

constexpr std::uint64_t traffic_key(std::uint16_t site, std::uint16_t array, operation op) noexcept {
  return site | std::uint64_t{array} << 16U | (static_cast<std::uint64_t>(op) + 1) << 32U;
}
constexpr std::uint16_t site_in(std::uint64_t key) noexcept { return static_cast<std::uint16_t>(key); }
constexpr std::uint16_t array_in(std::uint64_t key) noexcept { return static_cast<std::uint16_t>(key >> 16U); }
constexpr std::uint64_t operation_in(std::uint64_t key) noexcept { return (key >> 32U) - 1; }

}  // namespace format
}  // namespace corbel::rt::telemetry
