// `corbel tasks`: every host's lists are joined before anything is made of them.
#include <algorithm>
#include <thread>

#include "cli/console.hpp"
#include "cli/watch/arguments.hpp"
#include "cli/watch/commands.hpp"
#include "cli/watch/tasks/output.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::cli {

void show_tasks(const query_arguments& typed) {
  const std::string wanted = job_in(typed);
  const std::unique_ptr<agent::client> agents = client_for(typed);
  // Only how the job stands is needed. Summing and sending every locale's rows would take a third of the time.
  const auto report_on = [&](const std::string& job) { return agents->report({.job = job, .locale = 0}); };
  agent::job_report whole = report_on(wanted);
  // A job that has only just begun to hang gets a second look.
  for (bool is_last = false;; is_last = true) {
    const agent::job_tasks seen = agents->tasks(whole.about.id);
    if (is_alive(whole.about.state) && std::ranges::any_of(seen.locales, &agent::locale_tasks::has_ended)) {
      whole = report_on(whole.about.id);
    }
    const tasks::examination look(whole.about, seen);
    if (is_last || !is_alive(whole.about.state) || !look.is_too_early()) {
      print_caveats({whole.notes.warnings, seen.unreachable});
      return print_output(
          typed.json ? tasks_json(look)
                     : tasks_text(look, typed.all ? rt::telemetry::all_sites : rt::telemetry::screenful_of_sites));
    }
    std::this_thread::sleep_for(std::chrono::duration<double>(tasks::least_hang_seconds(whole.about.locales)));
  }
}

}  // namespace corbel::cli
