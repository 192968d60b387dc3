// The table of options, and how each is read and shown.
#include "rt/base/options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <random>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt {
namespace {

constexpr std::uint64_t most_size = std::uint64_t{1} << 60U;

// Thrown by a parser; `apply_setting` adds the option and the value.
[[noreturn]] void expected(const std::string& what) { throw failure(CORBEL_BAD_ARGUMENT, what); }

bool is_word(std::string_view value, std::string_view word) { return lower_case(trimmed(value)) == word; }

// The words stand in the order of their enum.
constexpr std::array<std::string_view, 2> transport_words{"auto", "ofi"};
constexpr std::array<std::string_view, 2> atomics_words{"cpu", "nic"};
constexpr std::array<std::string_view, 3> colour_words{"auto", "always", "never"};
constexpr std::array<std::string_view, 4> leak_words{"off", "sites", "stacks", "all"};
constexpr std::array<std::string_view, 3> jit_words{"background", "wait", "off"};
constexpr std::array<std::string_view, 2> math_words{"exact", "fast"};
constexpr std::array<std::string_view, 4> gpu_words{"auto", "cuda", "opencl", "off"};
constexpr std::array<std::string_view, 3> log_words{"debug", "warning", "off"};

template <class Enum>
Enum parse_word(std::string_view value, std::span<const std::string_view> words) {
  std::string listed;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (is_word(value, words[i])) return static_cast<Enum>(i);
    if (i > 0) listed += i + 1 == words.size() ? " or " : ", ";
    listed += words[i];
  }
  expected(listed + did_you_mean(value, words));
}

template <class Enum>
std::string show_word(Enum value, std::span<const std::string_view> words) {
  return std::string(words[static_cast<std::size_t>(value)]);
}

std::string guess_among(std::string_view value, std::initializer_list<std::string_view> words) {
  return did_you_mean(value, std::span(words.begin(), words.size()));
}

bool parse_flag(std::string_view value) {
  const auto is = [&](std::string_view word) { return is_word(value, word); };
  if (is("1") || is("true") || is("yes") || is("on")) return true;
  if (is("0") || is("false") || is("no") || is("off")) return false;
  expected("1 or 0" + guess_among(value, {"true", "yes", "false", "off"}));
}

// `words` are what the option takes besides a size.
std::uint64_t parse_size_within(std::string_view value, std::uint64_t least, std::uint64_t most,
                                std::initializer_list<std::string_view> words = {}) {
  const std::optional<std::uint64_t> size = parse_size(value);
  if (!size) {
    expected(fmt::format("a size such as 512M, 4GiB or 1.5g, from {} to {}{}", format_size(least), format_size(most),
                         guess_among(value, words)));
  }
  if (*size < least) expected(fmt::format("at least {}; a number without a unit is bytes", format_size(least)));
  if (*size > most) expected(fmt::format("at most {}", format_size(most)));
  return *size;
}

void parse_workers(options& into, std::string_view value) {
  const std::uint64_t count = parse_count(value).value_or(0);
  if (!is_word(value, "auto") && (count < 1 || count > max_workers)) {
    expected(fmt::format("auto or a whole number from 1 to {}{}", max_workers, guess_among(value, {"auto"})));
  }
  into.workers = static_cast<int>(count);
}

void parse_shuffle(options& into, std::string_view value) {
  into.shuffle = is_word(value, "random") ? std::random_device{}() : parse_count(value);
  if (!into.shuffle && !is_word(value, "off"))
    expected("off, random or a whole number below 2^64" + guess_among(value, {"off", "random"}));
}

// The program may change its directory before the file is used.
std::string parse_path(std::string_view value) {
  if (value.empty()) expected("the name of a file");
  return std::filesystem::absolute(value).string();
}

// A file's name may hold a comma or a colon, so one separates only what `is_whole` accepts.
void parse_paths(std::vector<std::string>& into, std::string_view value, bool (*is_whole)(std::string_view)) {
  const auto add = [&](std::string_view path) {
    if (std::string full = parse_path(path); std::ranges::count(into, full) == 0) into.push_back(std::move(full));
  };
  for (std::size_t end = 0; (end = value.find_first_of(",:", end)) != std::string_view::npos;) {
    if (is_whole(value.substr(0, end))) {
      add(value.substr(0, end));
      value = trimmed(value.substr(end + 1));
      if (value.empty()) return;
      end = 0;
    } else {
      ++end;
    }
  }
  add(value);
}

bool is_html(std::string_view path) {
  const std::string name = lower_case(path);
  return name.ends_with(".html") || name.ends_with(".htm");
}

bool has_report_extension(std::string_view path) {
  const std::string name = lower_case(path);
  return name.ends_with(".json") || name.ends_with(".xml") || name.ends_with(".sarif") || name.ends_with(".txt") ||
         name.ends_with(".log") || is_html(name);
}

void parse_reports(options& into, std::string_view value) {
  parse_paths(into.reports, value, has_report_extension);
  if (std::ranges::any_of(into.reports, is_html)) {
    expected("a report that is not HTML. Write FILE.json, and make the page with `corbel report FILE.json --html OUT`");
  }
}

bool is_existing_file(std::string_view path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

std::string show_paths(const std::vector<std::string>& paths) {
  std::string text;
  for (const std::string& path : paths) text += (text.empty() ? "" : ",") + path;
  return text;
}

std::string parse_name(std::string_view value) {
  if (trimmed(value).empty()) expected("auto or a name");
  return is_word(value, "auto") ? "" : std::string(trimmed(value));
}

std::string show_name(const std::string& name) { return name.empty() ? "auto" : name; }

void parse_link_timeout(options& into, std::string_view value) {
  constexpr std::uint64_t least = 2;
  constexpr std::uint64_t most = 86'400;
  value = trimmed(value);
  const std::uint64_t unit = value.ends_with('h') ? 3600 : value.ends_with('m') ? 60 : 1;
  if (unit != 1 || value.ends_with('s')) value.remove_suffix(1);
  const std::uint64_t seconds = std::min(parse_count(value).value_or(0), most + 1) * unit;
  if (seconds < least || seconds > most) expected(fmt::format("a whole number of seconds from {} to {}", least, most));
  into.link_timeout = std::chrono::seconds(seconds);
}

void parse_profile_rate(options& into, std::string_view value) {
  const std::uint64_t rate = parse_count(value).value_or(0);
  if (rate < least_profile_rate || rate > most_profile_rate) {
    expected(fmt::format("a whole number from {} to {}", least_profile_rate, most_profile_rate));
  }
  into.profile_rate = static_cast<unsigned>(rate);
}

void parse_compiler(options& into, std::string_view value) {
  into.jit.compiler = parse_name(value);
  if (into.jit.compiler.find('/') != std::string::npos) into.jit.compiler = parse_path(into.jit.compiler);
}

void parse_cache(options& into, std::string_view value) {
  if (value.empty()) expected("auto or the name of a directory");
  into.jit.cache = is_word(value, "auto") ? "" : parse_path(value);
}

constexpr std::array<option_spec, 26> specs{{
    {"workers", "W", "Workers on each locale (default: auto, one for each of its cores)", parse_workers,
     [](const options& from) { return from.workers == 0 ? std::string("auto") : std::to_string(from.workers); }},
    {"transport", "auto|ofi", "auto: shared memory within a host; ofi: libfabric between all locales",
     [](options& into, std::string_view value) {
       into.transport = parse_word<transport_choice>(value, transport_words);
     },
     [](const options& from) { return show_word(from.transport, transport_words); }},
    {"provider", "NAME", "The libfabric provider, such as verbs or tcp (default: auto, the fastest that works)",
     [](options& into, std::string_view value) { into.provider = parse_name(value); },
     [](const options& from) { return show_name(from.provider); }},
    {"interface", "NAME", "The network interface for TCP between hosts, such as eth1 (default: auto)",
     [](options& into, std::string_view value) { into.interface = parse_name(value); },
     [](const options& from) { return show_name(from.interface); }},
    {"atomics", "cpu|nic", "Who does atomics that go through libfabric: the owner's CPU (default), or the NIC",
     [](options& into, std::string_view value) { into.atomics = parse_word<atomics_choice>(value, atomics_words); },
     [](const options& from) { return show_word(from.atomics, atomics_words); }},
    {"link-timeout", "SECONDS", "End the job when another host has been out of reach for this long (default: 20)",
     parse_link_timeout, [](const options& from) { return std::to_string(from.link_timeout.count()); }},
    {"leaks", "off|sites|stacks|all",
     "Report leaks by source line (default), with their stacks, or those of malloc too",
     [](options& into, std::string_view value) { into.leaks = parse_word<leak_mode>(value, leak_words); },
     [](const options& from) { return show_word(from.leaks, leak_words); }},
    {"fail-on-leak", nullptr, "Exit with 23 if the program succeeds but leaks",
     [](options& into, std::string_view value) { into.fail_on_leak = parse_flag(value); },
     [](const options& from) { return std::string(from.fail_on_leak ? "1" : "0"); }},
    {"memory-limit", "SIZE", "Most heap for each locale, such as 4G (default: auto, its share of the host or cgroup)",
     [](options& into, std::string_view value) {
       into.memory_limit = is_word(value, "auto") ? 0 : parse_size_within(value, 1U << 20U, most_size, {"auto"});
     },
     [](const options& from) { return from.memory_limit == 0 ? std::string("auto") : format_size(from.memory_limit); }},
    {"report", "FILE",
     "Write a report: JUnit for .xml, SARIF for .sarif, text for .txt or .log, else JSON; may be repeated",
     parse_reports, [](const options& from) { return show_paths(from.reports); }, true},
    {"suppressions", "FILE", "Hide the leaks that FILE's leak:PATTERN lines match; may be repeated",
     [](options& into, std::string_view value) { parse_paths(into.suppressions, value, is_existing_file); },
     [](const options& from) { return show_paths(from.suppressions); }, true},
    {"baseline", "REPORT", "Exit with 23 only for leaks that this earlier JSON report does not have",
     [](options& into, std::string_view value) { into.baseline = parse_path(value); },
     [](const options& from) { return from.baseline; }},
    {"profile", "FILE", "Sample the workers, and write a profile for `corbel report`",
     [](options& into, std::string_view value) { into.profile = parse_path(value); },
     [](const options& from) { return from.profile; }},
    {"profile-rate", "HZ", "Samples a second on each worker (default: 997)", parse_profile_rate,
     [](const options& from) { return std::to_string(from.profile_rate); }},
    {"profile-timeline", nullptr, "Also put the first tasks and messages into the profile, for a timeline",
     [](options& into, std::string_view value) { into.profile_timeline = parse_flag(value); },
     [](const options& from) { return std::string(from.profile_timeline ? "1" : "0"); }},
    {"stack-size", "SIZE", "Stack that each task can count on (default: 1M)",
     [](options& into, std::string_view value) { into.stack_size = parse_size_within(value, 64U << 10U, 4ULL << 30U); },
     [](const options& from) { return format_size(from.stack_size); }},
    {"shuffle", "SEED", "Shuffle the order in which tasks run, to shake out races: a number, random or off",
     parse_shuffle,
     [](const options& from) { return from.shuffle ? std::to_string(*from.shuffle) : std::string("off"); }},
    {"jit", "background|wait|off", "Compile kernels for their constants while they run (default), first, or never",
     [](options& into, std::string_view value) { into.jit.mode = parse_word<jit_mode>(value, jit_words); },
     [](const options& from) { return show_word(from.jit.mode, jit_words); }},
    {"jit-math", "exact|fast", "Kernels keep every bit of their results (default), or may fuse and reorder arithmetic",
     [](options& into, std::string_view value) { into.jit.math = parse_word<math_mode>(value, math_words); },
     [](const options& from) { return show_word(from.jit.math, math_words); }},
    {"jit-compiler", "PROGRAM", "The C++ compiler for kernels (default: auto, the first of c++, g++ and clang++)",
     parse_compiler, [](const options& from) { return show_name(from.jit.compiler); }},
    {"jit-flags", "FLAGS", "More flags for that compiler, separated by spaces",
     [](options& into, std::string_view value) { into.jit.flags = value; },
     [](const options& from) { return from.jit.flags; }},
    {"jit-cache", "DIRECTORY", "Where compiled kernels are kept (default: auto, ~/.cache/corbel/kernels)", parse_cache,
     [](const options& from) { return show_name(from.jit.cache); }},
    {"jit-cache-size", "SIZE", "Most that they may take there (default: 256M)",
     [](options& into, std::string_view value) {
       into.jit.cache_size = parse_size_within(value, 64U << 10U, most_size);
     },
     [](const options& from) { return format_size(from.jit.cache_size); }},
    {"gpus", "auto|cuda|opencl|off", "Use every GPU that is found (default), those of one back end, or none",
     [](options& into, std::string_view value) { into.gpus = parse_word<gpu_choice>(value, gpu_words); },
     [](const options& from) { return show_word(from.gpus, gpu_words); }},
    {"color", "auto|always|never", "Colour in the leak report (default: auto, on a terminal unless NO_COLOR is set)",
     [](options& into, std::string_view value) { into.colour = parse_word<colour_choice>(value, colour_words); },
     [](const options& from) { return show_word(from.colour, colour_words); }},
    {"log", "debug|warning|off", "How much Corbel says on standard error (default: warning)",
     [](options& into, std::string_view value) { into.log = parse_word<log_level>(value, log_words); },
     [](const options& from) { return show_word(from.log, log_words); }},
}};

}  // namespace

std::span<const option_spec> option_specs() noexcept { return specs; }

std::string variable_of(std::string_view option_name) {
  std::string variable = "CORBEL_";
  for (const char letter : option_name) variable += letter == '-' ? '_' : static_cast<char>(letter - 'a' + 'A');
  return variable;
}

void apply_setting(options& into, const setting& typed, std::string_view spelling) {
  const auto* const spec =
      std::ranges::find_if(specs, [&](const option_spec& each) { return typed.name == each.name; });
  if (spec == specs.end()) {
    std::array<std::string_view, specs.size()> names;
    std::ranges::transform(specs, names.begin(), &option_spec::name);
    throw failure(CORBEL_BAD_ARGUMENT, fmt::format("there is no option named \"{}\"{}", printable(typed.name),
                                                   did_you_mean(typed.name, names)));
  }
  try {
    spec->parse(into, typed.value);
  } catch (const failure& wanted) {
    throw failure(CORBEL_BAD_ARGUMENT,
                  fmt::format("{} cannot be \"{}\": expected {}", spelling, printable(typed.value), wanted.what()));
  }
}

options resolve_options(std::span<const setting> defaults, std::span<const setting> flags) {
  options resolved;
  const auto is_flag = [&](std::string_view name) { return std::ranges::count(flags, name, &setting::name) != 0; };
  const auto in_environment = [](std::string_view name) {
    const char* const value = std::getenv(variable_of(name).c_str());
    return std::string(value != nullptr ? value : "");
  };
  for (const setting& each : defaults) {
    if (!is_flag(each.name) && in_environment(each.name).empty()) apply_setting(resolved, each, each.name);
  }
  for (const option_spec& spec : specs) {
    const std::string value = in_environment(spec.name);
    if (!is_flag(spec.name) && !value.empty()) apply_setting(resolved, {spec.name, value}, variable_of(spec.name));
  }
  for (const setting& each : flags) apply_setting(resolved, each, "--" + each.name);
  // The user's --leaks off wins over the program's wish to fail.
  const auto is_users = [&](std::string_view name) { return is_flag(name) || !in_environment(name).empty(); };
  if (resolved.leaks == leak_mode::off && is_users("leaks") && !is_users("fail-on-leak")) resolved.fail_on_leak = false;
  if (resolved.fail_on_leak && resolved.leaks == leak_mode::off) {
    throw failure(CORBEL_BAD_ARGUMENT, "--fail-on-leak could never fail with --leaks off: drop one of the two");
  }
  if (!resolved.baseline.empty() && resolved.leaks == leak_mode::off) {
    throw failure(CORBEL_BAD_ARGUMENT, "--baseline could never fail with --leaks off: drop one of the two");
  }
  if (resolved.profile_timeline && resolved.profile.empty()) {
    throw failure(CORBEL_BAD_ARGUMENT, "--profile-timeline needs a profile to go into: add --profile FILE");
  }
  // A program may choose the rate for whenever its user asks for a profile.
  if (is_users("profile-rate") && resolved.profile.empty()) {
    throw failure(CORBEL_BAD_ARGUMENT,
                  "--profile-rate needs a profile to apply to: add --profile FILE, or use `corbel profile --rate`");
  }
  if (std::ranges::count(resolved.reports, resolved.profile) != 0) {
    throw failure(CORBEL_BAD_ARGUMENT, "--profile and --report name the same file: give each its own");
  }
  return resolved;
}

}  // namespace corbel::rt
