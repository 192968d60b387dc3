// Plans the work on one thread, so that every mistake in a rule or a config is told before any file is parsed.
#include "cli/lint/lint.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "cli/console.hpp"
#include "cli/job_options.hpp"
#include "cli/lint/flags.hpp"
#include "cli/lint/output.hpp"
#include "cli/lint/selection.hpp"
#include "cli/lint/words.hpp"
#include "cli/prefix.hpp"
#include "rt/base/cgroup.hpp"
#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/log.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/report_file.hpp"

namespace corbel::cli::lint {
namespace {

constexpr int warnings_status = 1;
constexpr int unchecked_status = 2;
// About what clang-query takes for a file that includes corbel.hpp, with room to spare.
constexpr std::uint64_t memory_of_a_job = std::uint64_t{1} << 30;

std::filesystem::path folder_of_queries() {
  // The second is the build tree's.
  for (const char* data : {CORBEL_DATADIR, "share"}) {
    std::filesystem::path folder = install_prefix() / data / "corbel/lint";
    if (std::filesystem::exists(folder / "vocabulary.query")) return folder;
  }
  reject(install_prefix() / CORBEL_DATADIR / "corbel/lint", 0, "the rules are missing\n  Install Corbel again.");
}

std::size_t default_jobs() {
  cpu_set_t usable;
  const bool is_known = ::sched_getaffinity(0, sizeof usable, &usable) == 0;
  std::size_t jobs = is_known ? static_cast<std::size_t>(CPU_COUNT(&usable)) : std::thread::hardware_concurrency();
  const rt::cgroup_limits limits = rt::read_cgroup_limits();
  if (limits.cpus) jobs = std::min(jobs, static_cast<std::size_t>(std::ceil(*limits.cpus)));
  const auto installed = static_cast<std::uint64_t>(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  return std::max<std::size_t>(
      1, std::min(jobs, std::min(installed, limits.memory.value_or(installed)) / memory_of_a_job));
}

// What one config asks for.
struct profile {
  config project;
  std::vector<rule> rules;
  script queries;
  std::string text;
  bool is_used = false;
  bool missed_a_file = false;
  std::set<std::string, std::less<>> called_loops;  // of those that the config names
};

// One run of clang-query.
struct unit {
  std::filesystem::path file;
  std::filesystem::path folder;
  std::vector<std::string> flags;
  profile* by;
};

class linter {
 public:
  explicit linter(const arguments& typed) : typed_(typed), queries_(folder_of_queries()) {}

  [[nodiscard]] std::filesystem::path config_for(const std::filesystem::path& folder) const {
    const std::filesystem::path file =
        typed_.config.empty() ? nearest_config(folder) : std::filesystem::absolute(typed_.config);
    // A generated file, or a unity build's, may lie outside the project.
    return file.empty() ? nearest_config(resolved(".")) : file;
  }

  profile& profile_for(const std::filesystem::path& folder) {
    const std::filesystem::path file = config_for(folder);
    const auto [entry, is_new] = profiles_.try_emplace(file);
    profile& made = entry->second;
    if (is_new) {
      if (!file.empty()) made.project = read_config(file);
      // A rule that is asked for by name runs even if the config disables it.
      if (!typed_.only_rules.empty()) made.project.disabled.clear();
      made.rules = read_rules(queries_ / "rules", made.project);
      for (const rule& each : made.rules) known_rules_.insert(each.name);
      if (!typed_.only_rules.empty()) {
        std::erase_if(made.rules,
                      [&](const rule& each) { return std::ranges::count(typed_.only_rules, each.name) == 0; });
      }
    }
    return made;
  }

  std::string vocabulary() { return compose(queries_, profile_for(resolved(".")).project, {}).text(); }

  int run() {
    const bool sarif_is_output = typed_.sarif == "-";
    if (!typed_.sarif.empty() && !sarif_is_output) rt::check_replaceable(typed_.sarif);
    const selection chosen = select_files(typed_, install_prefix());
    const clang_query tool(typed_.clang_query);
    plan(chosen, tool);
    for (const std::string& each : chosen.remarks) remark(each);
    check_all(tool);
    remark_on_uncalled_loops();

    results_.findings = found_.in_order();
    for (auto& [file, why] : unchecked_) results_.unchecked.push_back({file, std::move(why)});
    if (sarif_is_output) {
      print_output(sarif_text(results_, sources_));
    } else {
      print_output(findings_text(results_, sources_, rt::telemetry::is_colour_terminal(STDOUT_FILENO)));
      if (!typed_.sarif.empty()) rt::replace_file(typed_.sarif, sarif_text(results_, sources_));
    }
    for (const unchecked_file& each : results_.unchecked) {
      rt::write_to_stderr(fmt::format("{}: error: not checked: {}\n", rt::printable(short_name(each.file)), each.why));
    }
    say("corbel: " + summary_text(results_) + "\n");
    if (!results_.unchecked.empty()) return unchecked_status;
    return results_.warnings() != 0 ? warnings_status : 0;
  }

 private:
  void say(std::string_view text) const {
    if (!typed_.is_quiet) rt::write_to_stderr(text);
  }

  void remark(const std::string& text) const { say("corbel: " + rt::printable(text) + "\n"); }

  // Without making a profile, whose rules would be read and verified.
  bool is_excluded(const std::filesystem::path& source) {
    const std::filesystem::path file = config_for(source.parent_path());
    const auto [entry, is_new] = configs_.try_emplace(file);
    if (is_new && !file.empty()) entry->second = read_config(file);
    return entry->second.excludes(source);
  }

  void count_skipped(const selection& chosen) {
    for (const std::filesystem::path& file : chosen.not_cpp) {
      (is_excluded(file) ? results_.excluded : results_.not_cpp).insert(file);
    }
    for (const std::filesystem::path& file : chosen.without_command) {
      if (is_excluded(file)) continue;
      results_.without_command.insert(file);
      remark(fmt::format("no compile command for {}; name the file to check it", short_name(file)));
    }
  }

  // A misspelt name would leave every such loop unchecked, and the run clean.
  void remark_on_uncalled_loops() const {
    for (const auto& [file, each] : profiles_) {
      if (!each.is_used || each.missed_a_file) continue;
      for (const std::vector<std::string>* names : {&each.project.loops, &each.project.gpu_loops}) {
        for (const std::string& name : *names) {
          if (each.called_loops.contains(name)) continue;
          remark(fmt::format("{} names the loop \"{}\", which no checked file calls", short_name(file), name));
        }
      }
    }
  }

  void plan(const selection& chosen, const clang_query& tool) {
    flag_translator translator(tool);
    std::set<std::pair<std::filesystem::path, std::vector<std::string>>> planned;
    std::set<std::filesystem::path> files;
    for (const auto& [command, is_named] : chosen.entries) {
      profile& by = profile_for(command.file.parent_path());
      const auto excludes = [&](const std::filesystem::path& file) { return by.project.excludes(file); };
      // A unity build's file is parsed for the sake of the sources that it includes.
      if (excludes(command.file) && std::ranges::all_of(included_sources(command), excludes)) {
        if (is_named) remark(fmt::format("{} excludes {}", short_name(by.project.file), short_name(command.file)));
        results_.excluded.insert(command.file);
        continue;
      }
      by.is_used = true;
      files.insert(command.file);
      std::vector<std::string> flags;
      try {
        flags = translator.translate(command);
      } catch (const rt::failure& problem) {
        unchecked_.emplace(command.file, problem.what());
        by.missed_a_file = true;
        continue;
      }
      flags.insert(flags.end(), typed_.extra_flags.begin(), typed_.extra_flags.end());
      if (planned.emplace(command.file, flags).second) units_.push_back({command.file, command.folder, flags, &by});
    }
    results_.files = files.size();
    count_skipped(chosen);
    prepare_rules(tool);
    if (files.empty()) {
      throw usage_error(fmt::format("no file was checked: the config excludes {}\n  See \"exclude\" in {}.",
                                    rt::format_count(results_.excluded.size(), "file"),
                                    rt::printable(short_name(profiles_.rbegin()->first))));
    }
    if (results_.rules.empty()) throw usage_error("no file was checked: the config disables every rule");
  }

  void prepare_rules(const clang_query& tool) {
    const auto is_listed = [&](const std::string& name) {
      return std::ranges::count(results_.rules, name, &rule::name) != 0;
    };
    for (auto& [file, each] : profiles_) {
      each.queries = compose(queries_, each.project, each.rules);
      each.text = each.queries.text();
      tool.verify(each.queries);
      for (const rule& one : each.rules) {
        if (!is_listed(one.name)) results_.rules.push_back(one);
      }
    }
    for (const std::string& name : typed_.only_rules) {
      if (is_listed(name)) continue;
      const std::vector<std::string_view> known(known_rules_.begin(), known_rules_.end());
      throw usage_error(fmt::format("there is no rule \"{}\"{}\n  See `corbel lint --list`.", rt::printable(name),
                                    rt::did_you_mean(name, known)));
    }
  }

  void check_all(const clang_query& tool) {
    std::atomic<std::size_t> next{0};
    // Relaxed: the count only deals out the units, which were written before the threads began.
    const auto take = [&] { return next.fetch_add(1, std::memory_order_relaxed); };
    const std::size_t jobs = typed_.jobs > 0 ? static_cast<std::size_t>(typed_.jobs) : default_jobs();
    if (shows_bar_) say(fmt::format("[0/{}]", units_.size()));
    std::vector<std::jthread> threads(std::min(jobs, units_.size()));
    for (std::jthread& each : threads) {
      each = std::jthread([&] {
        for (std::size_t at = take(); at < units_.size(); at = take()) check_one(units_[at], tool);
      });
    }
    threads.clear();
    if (shows_bar_) say("\r\x1b[K");
  }

  void check_one(const unit& work, const clang_query& tool) {
    printed_matches printed;
    std::string failure;
    try {
      std::vector<std::string> flags = marks_of_corbel(work.flags, work.folder);
      flags.insert(flags.end(), work.flags.begin(), work.flags.end());
      const tool_output output = tool.run(work.by->text, work.file, flags, work.folder);
      printed = read_matches(output.out, work.folder);
      if (has_compiler_error(output)) {
        failure = fmt::format("Clang {} cannot parse it\n{}", tool.version(), rt::trimmed(compiler_errors(output.err)));
      } else if (output.status != 0 || printed.finished != work.by->queries.matches) {
        failure = rt::trimmed(fmt::format("{} broke off, with status {}\n{}", rt::printable(tool.program()),
                                          output.status, compiler_errors(output.err)));
      }
    } catch (const std::exception& problem) {
      failure = problem.what();
    }
    const std::lock_guard held(progress_);
    if (failure.empty()) {
      for (const match& each : printed.all) {
        found_.add(each, work.by->queries.checks, work.by->project);
        for (const auto& [name, place] : each) {
          if (name.starts_with(loop_mark)) work.by->called_loops.insert(name.substr(loop_mark.size()));
        }
      }
    } else {
      work.by->missed_a_file = true;
      // What matches in a broken tree is not to be trusted.
      unchecked_.emplace(work.file, std::move(failure));
    }
    const std::string line = fmt::format("[{}/{}] {}", ++done_, units_.size(), rt::printable(short_name(work.file)));
    // On a terminal, with wrapping off, so that the next line can erase all of this one.
    say(shows_bar_ ? "\r\x1b[K\x1b[?7l" + line + "\x1b[?7h" : line + "\n");
  }

  const arguments& typed_;
  const std::filesystem::path queries_;
  const bool shows_bar_ = rt::telemetry::is_colour_terminal(STDERR_FILENO);
  std::map<std::filesystem::path, profile> profiles_;  // by the config's file
  std::map<std::filesystem::path, config> configs_;    // likewise, for files that are skipped
  std::vector<unit> units_;
  std::set<std::string> known_rules_;  // also those that --rules leaves out
  results results_;

  // While threads run, under `progress_`, as is what they note in a profile.
  std::mutex progress_;
  source_files sources_;
  finding_set found_{sources_};
  std::map<std::filesystem::path, std::string> unchecked_;
  std::size_t done_ = 0;
};

}  // namespace

int run_lint(const arguments& typed) {
  // If it is inherited as ignored, a tool's exit status is lost.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    linter work(typed);
    if (!typed.lists_rules && !typed.prints_vocabulary) return work.run();
    print_output(typed.lists_rules ? rules_text(work.profile_for(resolved(".")).rules) : work.vocabulary());
    return 0;
  } catch (const std::exception& problem) {
    // Status 1 means warnings, so no failure may end with it.
    throw usage_error(problem.what());
  }
}

}  // namespace corbel::cli::lint
