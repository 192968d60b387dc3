// The options of a job. Each has one name: `--fail-on-leak`, CORBEL_FAIL_ON_LEAK, corbel_set_option("fail-on-leak").
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rt/base/log.hpp"

namespace corbel::rt {

enum class transport_choice : std::uint8_t { automatic, ofi };
enum class atomics_choice : std::uint8_t { cpu, nic };
enum class colour_choice : std::uint8_t { automatic, on, off };
enum class jit_mode : std::uint8_t { background, wait, off };
enum class math_mode : std::uint8_t { exact, fast };
enum class gpu_choice : std::uint8_t { automatic, cuda, opencl, off };
enum class leak_mode : std::uint8_t { off, sites, stacks, all };

// In samples a second. A prime, so that it keeps step with no round period of the program's.
constexpr unsigned default_profile_rate = 997;
constexpr unsigned least_profile_rate = 10;
constexpr unsigned most_profile_rate = 10'000;

struct jit_options {
  jit_mode mode = jit_mode::background;
  math_mode math = math_mode::exact;
  std::string compiler;  // a name or an absolute path; empty: the first that is found
  std::string flags;
  std::string cache;  // an absolute path; empty: the user's
  std::uint64_t cache_size = std::uint64_t{256} << 20U;
};

struct options {
  int workers = 0;  // 0: one for each core of the locale
  transport_choice transport = transport_choice::automatic;
  std::string provider;   // libfabric's name for it; empty: the fastest that works
  std::string interface;  // for traffic between hosts; empty: found out
  atomics_choice atomics = atomics_choice::cpu;
  std::chrono::seconds link_timeout{20};
  leak_mode leaks = leak_mode::sites;
  bool fail_on_leak = false;
  std::uint64_t memory_limit = 0;  // for each locale; 0: a share of the cgroup's or the machine's memory
  // Absolute paths.
  std::vector<std::string> reports;
  std::vector<std::string> suppressions;
  std::string baseline;  // or empty
  std::string profile;   // or empty
  unsigned profile_rate = default_profile_rate;
  bool profile_timeline = false;
  std::uint64_t stack_size = std::uint64_t{1} << 20U;
  std::optional<std::uint64_t> shuffle;  // the seed
  jit_options jit;
  gpu_choice gpus = gpu_choice::automatic;
  colour_choice colour = colour_choice::automatic;
  log_level log = log_level::warning;
};

struct option_spec {
  const char* name;
  const char* value_name;  // null for a flag, which the command line sets to "1"
  const char* help;
  void (*parse)(options& into, std::string_view value);
  std::string (*show)(const options& from);
  bool is_list = false;  // given again in the same place, it adds to its value
};

// An option as the user typed it.
struct setting {
  std::string name;
  std::string value;
};

std::span<const option_spec> option_specs() noexcept;

// "fail-on-leak" gives "CORBEL_FAIL_ON_LEAK".
std::string variable_of(std::string_view option_name);

// Throws a failure that names the option as `spelling` (such as "--workers"), the value, and what is allowed.
void apply_setting(options& into, const setting& typed, std::string_view spelling);

// The options in force. The launcher's `flags` win over the environment, and that over the program's `defaults`.
// A list comes whole from one of the three.
// An empty variable counts as unset. Throws a failure for a bad value or options that contradict each other.
options resolve_options(std::span<const setting> defaults, std::span<const setting> flags);

}  // namespace corbel::rt
