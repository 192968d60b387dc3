// corbel-watch, which `corbel` becomes for agent, ps, leaks, comm and report. It gets the same command line.
#include <fcntl.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdlib>

#include "cli/watch/commands.hpp"
#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/log.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli {
namespace {

constexpr int usage_status = 2;

constexpr const char* agent_notes =
    R"(`corbel ps`, `leaks` and `comm` start an agent if none runs. No job depends on one.

Examples:
  corbel agent &
  corbel agent --listen unix:$HOME/corbel.sock --exit-when-idle 600)";

constexpr const char* ps_notes = R"(Examples:
  corbel ps
  corbel ps --json | jq -r '.jobs[0].id')";

constexpr const char* leaks_notes = R"(Examples:
  corbel leaks                      the newest job
  corbel leaks --job 3fa2 --json    the job whose id starts with 3fa2)";

constexpr const char* comm_notes = R"(Examples:
  corbel comm                       the newest job
  corbel comm --json | jq '.comm.by_site[0]')";

constexpr const char* report_notes = R"(Example:
  corbel run -n 4 --report heat.json ./heat && corbel report heat.json)";

CLI::Option* add_text(CLI::App& command, const char* name, std::optional<std::string>& typed, const char* help) {
  return command.add_option_function<std::string>(name, [&typed](const std::string& value) { typed = value; }, help);
}

CLI::App* add_agent(CLI::App& app, agent_arguments& typed) {
  CLI::App* const command = app.add_subcommand("agent", "Serve the live counters of this user's jobs on this host");
  add_text(*command, "--listen", typed.listen, "unix:PATH (default: agent.sock in the run directory)")
      ->type_name("ADDRESS");
  add_text(*command, "--exit-when-idle", typed.idle_seconds, "Exit after this long without a call")
      ->type_name("SECONDS");
  command->add_option("--inherited-inode", typed.inherited_inode)->group("");
  return command->footer(agent_notes);
}

CLI::App* add_query(CLI::App& app, const char* name, const char* help, query_arguments& typed) {
  CLI::App* const command = app.add_subcommand(name, help);
  add_text(*command, "--job", typed.job, "The job whose id starts with this")->type_name("ID");
  add_text(*command, "--agent", typed.agent, "Ask the agent at unix:PATH")->type_name("ADDRESS");
  command->add_flag("--json", typed.json, "Print JSON");
  return command;
}

void print(const std::string& text) {
  if (!rt::write_all(STDOUT_FILENO, text)) rt::throw_errno("cannot write to standard output");
}

void dispatch(int argc, char** argv) {
  CLI::App app("Watch Corbel's jobs.", "corbel");
  app.require_subcommand(1);
  app.option_defaults()->take_last();
  agent_arguments serving;
  query_arguments query;
  std::string file;
  const CLI::App* const agent = add_agent(app, serving);
  const CLI::App* const ps = add_query(app, "ps", "List the running jobs", query)->footer(ps_notes);
  const CLI::App* const leaks =
      add_query(app, "leaks", "Show a running job's live memory, by source line", query)->footer(leaks_notes);
  const CLI::App* const comm =
      add_query(app, "comm", "Show a running job's communication, by source line and by peer", query)
          ->footer(comm_notes);
  CLI::App* const report =
      app.add_subcommand("report", "Show a report that `corbel run --report` saved")->footer(report_notes);
  report->add_option("FILE", file, "The report")->type_name("")->required();

  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    print(chosen.empty() ? app.help() : chosen.front()->help("corbel"));
    return;
  } catch (const CLI::ParseError& problem) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    throw rt::failure(CORBEL_BAD_ARGUMENT, fmt::format("{}\n  See `corbel {}--help`.", rt::printable(problem.what()),
                                                       chosen.empty() ? "" : chosen.front()->get_name() + " "));
  }
  if (agent->parsed()) run_agent(serving);
  if (ps->parsed()) print(show_jobs(query));
  if (leaks->parsed()) print(show_leaks(query));
  if (comm->parsed()) print(show_comm(query));
  if (report->parsed()) print(show_saved_report(file));
}

// Otherwise a socket could get the number of a stream that was closed, and with it the text meant for that stream.
void fill_closed_streams() noexcept {
  rt::unique_fd filler;
  do {
    filler.release();
    filler.reset(::open("/dev/null", O_RDONLY));
  } while (filler && filler.get() <= STDERR_FILENO);
}

int complain(const char* what, int status) {
  rt::write_to_stderr(fmt::format("corbel: {}\n", what));
  return status;
}

}  // namespace
}  // namespace corbel::cli

int main(int argc, char** argv) {
  using namespace corbel::cli;
  fill_closed_streams();
  try {
    dispatch(argc, argv);
    return EXIT_SUCCESS;
  } catch (const corbel::rt::failure& problem) {
    return complain(problem.what(), problem.status() == CORBEL_BAD_ARGUMENT ? usage_status : EXIT_FAILURE);
  } catch (const std::exception& problem) {
    return complain(problem.what(), EXIT_FAILURE);
  }
}
