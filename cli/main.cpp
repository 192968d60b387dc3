// The `corbel` command: reads the command line and hands over to a subcommand.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "cli/console.hpp"
#include "cli/fc.hpp"
#include "cli/info.hpp"
#include "cli/job_options.hpp"
#include "cli/launch/launch.hpp"
#include "cli/lint/lint.hpp"
#include "cli/parse_error.hpp"
#include "cli/prefix.hpp"
#include "cli/report/command.hpp"
#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/report_file.hpp"

namespace corbel::cli {
namespace {

constexpr const char* examples = R"(Examples:
  corbel run -n 4 ./heat 1000           four locales on this host
  corbel run --fail-on-leak ./tests     exit with 23 if the program leaks
  corbel fc -O2 heat.f90 -o heat        build a Fortran program with coarrays
  corbel lint -p build                  find races and slow patterns in parallel code
  corbel info -n 4                      the cores that four locales would get
  corbel top                            watch the newest job live
  corbel leaks --growth                 which of its lines keep growing

`corbel COMMAND --help` lists a command's options.)";

constexpr const char* run_notes = R"(Each option after -n is also a variable: --fail-on-leak is CORBEL_FAIL_ON_LEAK=1.
Everything from PROGRAM on belongs to the program.

Examples:
  corbel run -n 4 ./heat 1000
  corbel run -n 2 --workers 8 --memory-limit 4G ./solver < input.txt
  corbel run --fail-on-leak --report leaks.json ./tests)";

constexpr const char* report_notes = R"(Examples:
  corbel run -n 4 --profile heat.json ./heat && corbel report heat.json --html heat.html
  corbel run -n 4 --report heat.json ./heat && corbel report heat.json)";

constexpr const char* lint_notes = R"(Exits with 1 if there are warnings, and with 2 if a file could not be checked.
A comment // NOLINT(RULE) excuses its line. FLAGs go to the compiler, after the file's own.

Examples:
  corbel lint -p build                  every C++ file of the build
  corbel lint -p build src/solver --sarif lint.sarif
  corbel lint heat.cpp -- -Iinclude     without a build)";

// These need gRPC, which takes longer to load than a small job takes to run, so they are a program of their own.
struct watch_command {
  const char* name;
  const char* help;
};

constexpr std::array<watch_command, 8> watch_commands{{
    {"ps", "List the jobs, running and lately ended"},
    {"top", "Watch a job live"},
    {"leaks", "Show a job's live memory, by source line"},
    {"comm", "Show a job's communication, by line and by peer"},
    {"tasks", "Show what a job's tasks wait for, and why it hangs"},
    {"profile", "Take a profile of a running job"},
    {"agent", "Serve the jobs of this host"},
    {"keys", "Make the keys that agents need to answer other hosts"},
}};

constexpr const char* completion_notes = R"(Example, for ~/.bashrc:
  source <(corbel completion bash))";

std::string completion_script(const std::string& shell) {
  const std::string script =
#include <completion_script.inc>
      ;
  return shell == "zsh" ? "autoload -Uz bashcompinit && bashcompinit\n" + script : script;
}

[[noreturn]] void become_watch_program(char** argv) {
  const std::filesystem::path program = install_prefix() / "libexec/corbel/corbel-watch";
  ::execv(program.c_str(), argv);
  rt::throw_errno(
      fmt::format("`corbel {}` needs a Corbel that was built with its agent\n  {}", argv[1], program.string()));
}

class help_format : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* app, std::string /*name*/) const override {
    if (app->get_parent() == nullptr) return "Usage: corbel COMMAND [OPTIONS]\n";
    const std::string& name = app->get_name();
    if (name == "lint") return "Usage: corbel lint [OPTIONS] [FILE...] [-- FLAG...]\n";
    const char* const operands = name == "report" ? " FILE" : (name == "completion" ? " [SHELL]" : "");
    return fmt::format("Usage: corbel {} [OPTIONS]{}\n", name, name == "run" ? " [--] PROGRAM [ARG...]" : operands);
  }
};

void add_job_options(CLI::App& command, job_arguments& typed) {
  command.option_defaults()->take_last();
  command.add_option("-n", typed.locales, "Locales, each a process on this host (default: 1)")->type_name("N");
  for (const rt::option_spec& spec : rt::option_specs()) {
    const std::string name = std::string("--") + spec.name;
    CLI::Option* const option = spec.value_name == nullptr ? command.add_flag(name)->description(spec.help)
                                                           : command.add_option(name)->description(spec.help);
    if (spec.value_name != nullptr) option->type_name(spec.value_name);
    if (spec.is_list) option->take_all();
    option->each([&typed, &spec](const std::string& value) {
      if (!spec.is_list) std::erase_if(typed.settings, [&](const rt::setting& each) { return each.name == spec.name; });
      typed.settings.push_back({spec.name, value});
    });
  }
}

void add_lint_command(CLI::App& app, lint::arguments& typed) {
  CLI::App& command = *app.add_subcommand("lint", "Check C++ sources for races and slow parallel code");
  command.add_option("FILE", typed.files, "Files or folders (default: all that are built)")->type_name("");
  command.add_option("-p", typed.build, "The folder with compile_commands.json")->type_name("BUILD_DIR");
  command.add_option("--target", typed.target, "Only the files of this CMake target")->type_name("NAME");
  command.add_option("-j,--jobs", typed.jobs, "Files at a time (default: one for each core)")
      ->type_name("N")
      ->check(CLI::Range(1, 4096).description(""));
  command.add_option("--rules", typed.only_rules, "Run these rules alone")
      ->type_name("A,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option("--sarif", typed.sarif, "Also write SARIF to FILE; with -, print it in place of the text")
      ->type_name("FILE");
  command.add_option("--config", typed.config, "Use this in place of the nearest .corbel-lint.json")->type_name("FILE");
  command.add_option("--clang-query", typed.clang_query, "Which one to run")->type_name("PROGRAM");
  command.add_flag("-q,--quiet", typed.is_quiet, "Print no progress and no summary");
  command.add_flag("--list", typed.lists_rules, "List the rules and exit");
  command.add_flag("--vocabulary", typed.prints_vocabulary, "Print the matchers that rules may use and exit");
  command.footer(lint_notes);
}

// Removes "--" and what follows it from the words of `corbel lint`, and returns the latter.
std::vector<std::string> take_compiler_flags(std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  std::vector<std::string> flags(dashes == words.end() ? dashes : dashes + 1, words.end());
  words.erase(dashes, words.end());
  return flags;
}

int run(const job_options& job, std::vector<std::string> command) {
  if (command.empty()) throw usage_error("no program to run\n  For example: corbel run -n 4 ./program");
  job_plan plan{std::move(command), {rt::boot::new_job_id(), rt::boot::new_job_key(), 0, job.locales, job.flags}};
  try {
    plan.leaks = rt::leakcheck::policy(job.in_force);
    if (!job.in_force.profile.empty()) rt::check_replaceable(job.in_force.profile);
  } catch (const rt::failure& problem) {
    throw usage_error(problem.what());
  }
  // A locale's standard error may be a pipe to the launcher.
  if (job.in_force.colour == rt::colour_choice::automatic && rt::telemetry::is_colour_terminal(STDERR_FILENO)) {
    plan.job.flags.push_back({"color", "always"});
  }
  const std::string& profile = job.in_force.profile;
  std::error_code ignored;
  if (std::filesystem::equivalent(profile, plan.command.front(), ignored)) {
    throw usage_error("--profile names the program itself\n  Give it a file to write, as in --profile out.json.");
  }
  const auto written_before = std::filesystem::last_write_time(profile, ignored);
  const int status = launch(std::move(plan));
  if (status == 0 && !profile.empty() && !std::filesystem::is_other(profile, ignored) &&
      std::filesystem::last_write_time(profile, ignored) == written_before) {
    rt::write_to_stderr(fmt::format("corbel: {} is not written, since the program did not reach corbel_finalize\n",
                                    rt::printable(profile)));
  }
  return status;
}

// Removes the program and its arguments from `words`, so that the parser never sees them.
std::vector<std::string> take_program(std::vector<std::string>& words) {
  if (words.empty() || words.front() != "run") return {};
  const auto rest = words.begin() + 1 + static_cast<std::ptrdiff_t>(count_option_words(std::span(words).subspan(1)));
  std::vector<std::string> program(rest != words.end() && *rest == "--" ? rest + 1 : rest, words.end());
  words.erase(rest, words.end());
  return program;
}

int print(const std::string& text) {
  print_output(text);
  return EXIT_SUCCESS;
}

void add_report_command(CLI::App& app, report::request& asked) {
  CLI::App& command = *app.add_subcommand("report", "Show a profile or a report that `corbel run` saved");
  command.add_option("FILE", asked.file, "The profile or report, as JSON")->type_name("")->required();
  command.add_flag("--all", asked.all_rows, "List every row and frame, instead of the largest");
  command.add_flag("--runtime", asked.with_runtime, "Show the runtime's frames in a profile too");
  command.add_flag("--json", asked.as_json, "Print the figures as JSON");
  const auto add_output = [&](const char* name, std::string& path, const char* help) {
    command.add_option(name, path, help)->type_name("OUT")->check([](const std::string& typed) {
      return typed.empty() ? "it needs the name of a file" : "";
    });
  };
  add_output("--html", asked.html, "Write one self-contained page");
  add_output("--pprof", asked.pprof, "Write a profile for pprof");
  add_output("--folded", asked.folded, "Write a profile's folded stacks");
  add_output("--timeline", asked.timeline, "Write a profile's tasks and messages, for Perfetto");
  command.footer(report_notes);
}

void require_known_command(CLI::App& app, const std::string& typed) {
  std::vector<std::string_view> names;
  for (const CLI::App* const each : app.get_subcommands({})) names.push_back(each->get_name());
  if (std::ranges::count(names, typed) != 0) return;
  throw usage_error(fmt::format("there is no command named \"{}\"{}\n  See `corbel --help`.", rt::printable(typed),
                                rt::did_you_mean(typed, names)));
}

int dispatch(int argc, char** argv) {
  std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  if (argc > 0 && std::string_view(argv[0]).ends_with("corbel-gfortran")) become_fortran_compiler(std::move(words));
  const std::string first = words.empty() ? "" : words.front();
  if (first != "completion") {
    for (const std::string& each : rt::misspelt_variables(environ)) rt::write_to_stderr("corbel: " + each + "\n");
  }
  if (std::ranges::find(watch_commands, first, &watch_command::name) != watch_commands.end())
    become_watch_program(argv);
  if (first == "fc") become_fortran_compiler({words.begin() + 1, words.end()});

  CLI::App app("Corbel runs parallel programs, and shows which line holds each byte and sent each message.", "corbel");
  app.formatter(std::make_shared<help_format>());
  app.set_version_flag("--version", "corbel " CORBEL_VERSION_TEXT, "Print the version and exit");
  app.require_subcommand(0, 1);
  job_arguments typed;
  CLI::App* const run_command = app.add_subcommand("run", "Run a program as a job of N locales on this host");
  CLI::App* const info_command = app.add_subcommand("info", "Show the machine, the placement and the options in force");
  report::request report_asked;
  add_report_command(app, report_asked);
  app.add_subcommand("fc", "Run gfortran with the flags for coarrays on Corbel");
  lint::arguments to_lint;
  add_lint_command(app, to_lint);
  for (const watch_command& each : watch_commands) app.add_subcommand(each.name, each.help);
  std::string shell = "bash";
  app.add_subcommand("completion", "Print the script that completes this command in a shell")
      ->footer(completion_notes)
      ->add_option("SHELL", shell)
      ->check(CLI::IsMember({"bash", "zsh"}));
  add_job_options(*run_command, typed);
  add_job_options(*info_command, typed);
  run_command->footer(run_notes);
  app.footer(examples);

  if (words.empty()) {
    rt::write_to_stderr(app.help());
    return usage_status;
  }
  if (!first.starts_with('-')) require_known_command(app, first);
  std::vector<std::string> program = take_program(words);
  if (first == "lint") to_lint.extra_flags = take_compiler_flags(words);
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    return print(app.help());
  } catch (const CLI::CallForVersion&) {
    return print(app.version() + "\n");
  } catch (const CLI::ParseError& problem) {
    throw usage_error(explain(app, problem));
  }
  if (first == "run") return run(resolve(typed), std::move(program));
  if (first == "report") return print(report::carry_out(report_asked));
  if (first == "lint") return lint::run_lint(to_lint);
  if (first == "completion") return print(completion_script(shell));
  if (first == "info") return print(describe_host(resolve(typed)));
  throw usage_error("the command must come first\n  See `corbel --help`.");
}

}  // namespace
}  // namespace corbel::cli

int main(int argc, char** argv) {
  using namespace corbel::cli;
  try {
    return dispatch(argc, argv);
  } catch (const usage_error& problem) {
    return complain(problem.what(), usage_status);
  } catch (const std::exception& problem) {
    return complain(problem.what(), EXIT_FAILURE);
  }
}
