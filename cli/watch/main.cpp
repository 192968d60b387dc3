// corbel-watch, which `corbel` becomes for the agent and its clients. It gets the same command line.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "cli/console.hpp"
#include "cli/parse_error.hpp"
#include "cli/watch/arguments.hpp"
#include "cli/watch/commands.hpp"
#include "cli/watch/serving.hpp"
#include "rt/base/error.hpp"

namespace corbel::cli {
namespace {

constexpr const char* agent_notes =
    R"(The other commands start an agent if none runs. No job depends on one.
It always has a Unix socket. TCP needs the keys that `corbel keys` makes.

Examples:
  corbel agent &                        keep history for `top` and `leaks --growth`
  corbel agent --listen :7479           also answer other hosts, over TLS
  corbel agent --metrics 9479           also serve Prometheus, on loopback
  sudo corbel agent --all-users         show each user of this host their own jobs)";

constexpr const char* keys_notes = R"(No file is ever overwritten.

Examples:
  corbel keys                                 for your own agents, on all hosts
  sudo corbel keys --user ada --output keys   lets ada ask root's agents about her jobs)";

constexpr const char* ps_notes = R"(Examples:
  corbel ps
  corbel ps --agent 'node[01-16]'
  corbel ps --json | jq -r '.jobs[0].id')";

constexpr const char* top_notes =
    R"(Press ? for the keys. Into a pipe it prints plain lines: once, or after each --interval.

Examples:
  corbel top
  corbel top --agent "$SLURM_JOB_NODELIST"
  corbel top --interval 10 --json > job.log)";

constexpr const char* leaks_notes = R"(Examples:
  corbel leaks                      the newest job
  corbel leaks --job 3fa2 --json    the job whose id starts with 3fa2
  corbel leaks --growth --over 5m   what has kept growing for five minutes)";

constexpr const char* comm_notes = R"(Examples:
  corbel comm                       the newest job
  corbel comm --over 10 --locale 3  what locale 3 does in the next ten seconds
  corbel comm --json | jq '.comm.by_site[0]')";

constexpr const char* tasks_notes =
    R"(Tasks with equal stacks are shown once. Then comes what is wrong: a deadlock, a locale
that has not reached a barrier, a task that never yields. The job is not stopped for it.

Examples:
  corbel tasks                                  the newest job
  corbel tasks --agent "$SLURM_JOB_NODELIST"    waits are followed across these hosts
  corbel tasks --json | jq -r '.findings[].text')";

constexpr const char* profile_notes =
    R"(The job needs no flag and is not stopped. Ctrl-C ends the recording early, and keeps it.

Examples:
  corbel profile                                  five seconds of the newest job
  corbel profile --seconds 2m --output slow.json  then: corbel report slow.json
  corbel profile --agent "$SLURM_JOB_NODELIST"    one profile of all these hosts)";

CLI::Option* add_text(CLI::App& command, const char* name, const char* type, std::optional<std::string>& typed,
                      const char* help) {
  return command.add_option_function<std::string>(
                    name, [&typed](const std::string& value) { typed = value; }, help)
      ->type_name(type);
}

CLI::Option* add_texts(CLI::App& command, const char* name, const char* type, std::vector<std::string>& typed,
                       const char* help) {
  return command.add_option(name)
      ->description(help)
      ->take_all()
      ->each([&typed](const std::string& value) { typed.push_back(value); })
      ->type_name(type);
}

void add_keys_option(CLI::App& command, std::optional<std::string>& typed) {
  add_text(command, "--keys", "DIR", typed, "The keys for TCP (default: ~/.config/corbel/keys)");
}

void add_agent(CLI::App& app, agent_arguments& typed) {
  CLI::App& command = *app.add_subcommand("agent", "Serve the jobs of this host")->footer(agent_notes);
  add_texts(command, "--listen", "ADDRESS", typed.listen,
            "[HOST]:PORT, or unix:PATH for another socket; may be repeated");
  CLI::Option* const metrics =
      add_text(command, "--metrics", "ADDRESS", typed.metrics, "Serve Prometheus on PORT of loopback, or HOST:PORT");
  add_keys_option(command, typed.keys);
  add_text(command, "--exit-when-idle", "SECONDS", typed.idle_seconds, "Exit after this long without a call");
  CLI::Option* const all = command.add_flag("--all-users", typed.all_users, "As root: serve each user their own jobs");
  add_texts(command, "--run-dirs", "PATTERN", typed.run_directories, "Where their run directories are; may be repeated")
      ->needs(all);
  command.add_flag("--metrics-per-job", typed.metrics_per_job, "Name all users' jobs to whoever reads the metrics")
      ->needs(all, metrics);
  command.add_option("--inherited-inode", typed.inherited_inode)->group("");
  command.callback([&typed] { run_agent(typed); });
}

void add_keys(CLI::App& app, keys_arguments& typed) {
  CLI::App& command = *app.add_subcommand("keys", "Make the keys that agents need to answer other hosts");
  add_keys_option(command, typed.keys);
  add_text(command, "--days", "N", typed.days, "How long the certificates hold (default: 1825)");
  CLI::Option* const user = add_text(command, "--user", "NAME", typed.user, "Sign a certificate for this user instead");
  CLI::Option* const out = add_text(command, "--output", "DIR", typed.out, "Where that user's keys go")->needs(user);
  user->needs(out);
  command.footer(keys_notes)->callback([&typed] { run_keys(typed); });
}

CLI::App& add_client(CLI::App& app, const char* name, const char* help, query_arguments& typed,
                     void (*show)(const query_arguments&)) {
  CLI::App& command = *app.add_subcommand(name, help);
  add_text(command, "--job", "ID", typed.job, "The job whose id starts with this");
  add_text(command, "--agent", "ADDRESS,...", typed.agent, "Ask these: HOST[:PORT], node[01-16] or unix:PATH");
  add_text(command, "--timeout", "SECONDS", typed.timeout,
           "How long to wait for an agent (default: 5; 10 on a socket)");
  add_keys_option(command, typed.keys);
  return *command.callback([&typed, show] { show(typed); });
}

CLI::App& add_query(CLI::App& app, const char* name, const char* help, query_arguments& typed,
                    void (*show)(const query_arguments&)) {
  CLI::App& command = add_client(app, name, help, typed, show);
  command.add_flag("--json", typed.json, "Print JSON");
  return command;
}

void add_profile(CLI::App& app, query_arguments& typed) {
  CLI::App& command = add_client(app, "profile", "Take a profile of a running job", typed, take_profile);
  add_text(command, "--seconds", "SECONDS", typed.seconds, "How long to record (default: 5)");
  add_text(command, "--rate", "HZ", typed.rate, "Samples a second on each worker (default: 997)");
  add_text(command, "--output", "FILE", typed.output, "Where the profile goes (default: PROGRAM-JOB.profile.json)");
  command.footer(profile_notes);
}

void add_queries(CLI::App& app, query_arguments& typed) {
  CLI::App& ps = *add_query(app, "ps", "List the jobs, running and lately ended", typed, show_jobs).footer(ps_notes);
  ps.add_flag("--all", typed.all, "Every ended job, not only the last ten");

  CLI::App& top = *add_query(app, "top", "Watch a job live", typed, show_top).footer(top_notes);
  add_text(top, "--interval", "SECONDS", typed.interval, "The time between two looks (default: 1)");
  add_text(top, "--count", "N", typed.count, "Print so many looks as plain lines, and end");

  CLI::App& leaks = add_query(app, "leaks", "Show a job's live memory, by source line", typed, show_leaks);
  CLI::App& comm = add_query(app, "comm", "Show a job's communication, by line and by peer", typed, show_comm);
  for (CLI::App* const each : {leaks.footer(leaks_notes), comm.footer(comm_notes)}) {
    each->add_flag("--all", typed.all, "Every row, not only the first 25");
    add_text(*each, "--locale", "N", typed.locale, "Only this locale's sites");
  }
  CLI::Option* const growth =
      leaks.add_flag("--growth", typed.growth, "What keeps growing, and when it will reach the limit")
          ->excludes("--locale");
  add_text(leaks, "--over", "SECONDS", typed.over, "Judge by this long, and watch for what is missing of it")
      ->needs(growth);
  add_text(comm, "--over", "SECONDS", typed.over, "Measure the rates over this long, from now");

  add_query(app, "tasks", "Show what a job's tasks wait for, and why it hangs", typed, show_tasks)
      .footer(tasks_notes)
      ->add_flag("--all", typed.all, "Every group and frame, not only the first");
}

void dispatch(int argc, char** argv) {
  CLI::App app("Watch Corbel's jobs.", "corbel");
  app.require_subcommand(1);
  app.option_defaults()->take_last();
  agent_arguments serving;
  keys_arguments keys;
  query_arguments query;
  add_agent(app, serving);
  add_keys(app, keys);
  add_queries(app, query);
  add_profile(app, query);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    print_output(chosen.empty() ? app.help() : chosen.front()->help("corbel"));
  } catch (const CLI::ParseError& problem) {
    throw rt::failure(CORBEL_BAD_ARGUMENT, explain(app, problem));
  }
}

}  // namespace
}  // namespace corbel::cli

int main(int argc, char** argv) {
  using namespace corbel::cli;
  try {
    reserve_standard_streams();
    dispatch(argc, argv);
    return EXIT_SUCCESS;
  } catch (const corbel::rt::failure& problem) {
    return complain(problem.what(), problem.status() == CORBEL_BAD_ARGUMENT ? usage_status : EXIT_FAILURE);
  } catch (const std::exception& problem) {
    return complain(problem.what(), EXIT_FAILURE);
  }
}
