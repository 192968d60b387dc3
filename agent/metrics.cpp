// Which series there are. Every set of labels has a bound, and so has every label's length.
#include "agent/metrics.hpp"

#include <fmt/core.h>
#include <prometheus/exposer.h>
#include <prometheus/metric_family.h>

#include <algorithm>
#include <map>
#include <set>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::agent {
namespace {

constexpr std::size_t most_metric_jobs = 64;
constexpr std::size_t most_metric_locales = 1024;
constexpr std::size_t most_metric_sites = 10;
constexpr std::size_t most_label_bytes = 120;

using labels = std::vector<prometheus::ClientMetric::Label>;

// The library escapes quotes and backslashes. The end of a site says most, and the start of a command.
std::string label_text(std::string_view text) { return rt::printable(text.substr(0, most_label_bytes)); }
std::string site_label(const std::string& file, std::uint32_t line) {
  const std::string site = fmt::format("{}:{}", file, line);
  return label_text(std::string_view(site).substr(site.size() - std::min(site.size(), most_label_bytes)));
}

labels with_label(labels some, const char* name, std::string value) {
  some.push_back({name, std::move(value)});
  return some;
}

// Values with equal labels are summed, since Prometheus refuses a series that comes twice.
class series_set {
 public:
  template <class Number>
  void add(const char* name, const char* help, const labels& of, Number value) {
    family& found = families_[name];
    found.help = help;
    found.values[of] += static_cast<double>(value);
  }

  [[nodiscard]] std::vector<prometheus::MetricFamily> families() const {
    std::vector<prometheus::MetricFamily> all;
    for (const auto& [name, each] : families_) {
      const auto type = name.ends_with("_total") ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge;
      all.push_back({"corbel_" + name, each.help, type, {}});
      for (const auto& [of, value] : each.values) {
        prometheus::ClientMetric& added = all.back().metric.emplace_back();
        added.label = of;
        added.counter.value = added.gauge.value = value;
      }
    }
    return all;
  }

 private:
  struct family {
    const char* help = nullptr;
    std::map<labels, double> values;
  };
  std::map<std::string, family> families_;
};

void add_host_totals(series_set& out, const job& whole, int running_jobs) {
  std::uint64_t live = 0;
  for (const process& one : whole.processes) live += is_alive(one.state) ? one.memory.live : 0;
  out.add("host_jobs", "Jobs that run on this host.", {}, running_jobs);
  out.add("host_locales", "Locales that run on this host.", {},
          std::ranges::count_if(whole.processes, is_alive, &process::state));
  out.add("host_memory_live_bytes", "Allocated from Corbel and not freed, by all running jobs.", {}, live);
}

void add_locale_series(series_set& out, const labels& of, const process& one) {
  out.add("memory_live_bytes", "Allocated from Corbel and not freed.", of, one.memory.live);
  out.add("memory_peak_bytes", "The most that the heap has held.", of, one.memory.peak);
  out.add("memory_retained_bytes", "Free, but not yet returned to the system.", of, one.memory.retained);
  out.add("memory_resident_bytes", "Of the whole process.", of, one.memory.resident);
  out.add("memory_limit_bytes", "The most that the heap may hold.", of, one.memory.limit);
  out.add("workers", "Threads that run tasks.", of, one.workers);
  out.add("worker_busy_seconds_total", "In which workers neither slept nor spun for work.", of, one.busy_seconds);
  constexpr const char* tasks_help = "Tasks that have started and not ended.";
  out.add("tasks", tasks_help, with_label(of, "state", "running"), one.running_tasks);
  out.add("tasks", tasks_help, with_label(of, "state", "waiting"), one.waiting_tasks);
  out.add("sent_operations_total", "Operations on other locales, and copies to or from GPUs.", of, one.sent.count);
  out.add("sent_bytes_total", "Moved by those operations, in either direction.", of, one.sent.bytes);
}

void add_job_series(series_set& out, const labels& of, const job_report& seen) {
  const job& whole = seen.about;
  out.add("job_info", "Always 1. It has the job's user and command.",
          with_label(with_label(of, "user", label_text(whole.user)), "command", label_text(whole.command)), 1);
  out.add("job_start_time_seconds", "Since 1970.", of, static_cast<double>(whole.started) / 1e9);
  for (const site_flow& row : seen.by_site) {
    out.add("comm_operations_total", "By operation.", with_label(of, "op", row.op), row.sent.count);
    out.add("comm_bytes_total", "By operation.", with_label(of, "op", row.op), row.sent.bytes);
  }
  // The rows have most bytes first, and several may be of one line. Each line that is shown has all of its rows.
  const auto add_sites = [&](const auto& rows, const char* name, const char* help, auto bytes_in) {
    std::set<std::string> shown;
    for (const auto& row : rows) {
      const std::string site = site_label(row.file, row.line);
      if (shown.size() < most_metric_sites) shown.insert(site);
      if (shown.contains(site)) out.add(name, help, with_label(of, "site", site), bytes_in(row));
    }
  };
  add_sites(seen.live, "site_live_bytes", "Of the job's ten largest sites.", [](const auto& row) { return row.bytes; });
  add_sites(seen.by_site, "site_sent_bytes_total", "Of the job's ten busiest sites.",
            [](const auto& row) { return row.sent.bytes; });
}

class collector final : public prometheus::Collectable {
 public:
  collector(observer& jobs, bool names_jobs) : jobs_(jobs), names_jobs_(names_jobs) {}

  // An exception would end the agent, since the caller is a thread of a C library.
  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override {
    series_set out;
    bool is_whole = false;
    try {
      is_whole = gather(out);
    } catch (const std::exception&) {
      // Nothing more to do: the last series tells.
    }
    out.add("metrics_incomplete", "1 if a bound was reached or a job could not be read.", {}, is_whole ? 0 : 1);
    return out.families();
  }

 private:
  bool gather(series_set& out) const {
    std::vector<std::string> warnings;
    std::vector<observer::located_job> found = jobs_.all_jobs(0, warnings);
    std::erase_if(found, [](const observer::located_job& each) { return !each.pages.is_running; });
    // Oldest first, so that a flood of new jobs does not break the series of long ones.
    std::ranges::reverse(found);
    add_host_totals(out, {}, 0);
    bool is_whole = warnings.empty();
    std::set<std::string> named;
    std::size_t locales = 0;
    for (const auto& [directory, pages] : found) {
      const std::string id = label_text(pages.id);
      const bool is_named = names_jobs_ && named.size() < most_metric_jobs &&
                            locales + pages.paths.size() <= most_metric_locales && named.insert(id).second;
      const job_report seen = is_named ? directory->report(pages, {}) : directory->overview(pages);
      is_whole = is_whole && is_named == names_jobs_ && !seen.incomplete;
      add_host_totals(out, seen.about, 1);
      if (!is_named) continue;
      // Not "job", which Prometheus gives to every series itself.
      const labels of{{"job_id", id}};
      locales += pages.paths.size();
      add_job_series(out, of, seen);
      for (const process& one : seen.about.processes) {
        if (is_alive(one.state)) add_locale_series(out, with_label(of, "locale", std::to_string(one.locale)), one);
      }
    }
    return is_whole;
  }

  observer& jobs_;
  bool names_jobs_;
};

}  // namespace

struct metrics_server::parts {
  parts(observer& jobs, const address& where, bool names_jobs)
      : source(std::make_shared<collector>(jobs, names_jobs)),
        // A client that stalls holds one thread, for two seconds.
        exposer(std::vector<std::string>{"listening_ports", where.host_and_port(), "num_threads", "8",
                                         "request_timeout_ms", "2000"}) {
    exposer.RegisterCollectable(source);
  }

  std::shared_ptr<prometheus::Collectable> source;
  prometheus::Exposer exposer;
};

metrics_server::metrics_server(observer& jobs, const address& where, bool names_jobs) {
  try {
    parts_ = std::make_unique<parts>(jobs, where, names_jobs);
  } catch (const std::runtime_error&) {
    throw rt::failure(CORBEL_SYSTEM_ERROR,
                      fmt::format("cannot serve metrics on {}\n  The port is taken, or the address is not this host's.",
                                  where.host_and_port()));
  }
}

metrics_server::~metrics_server() = default;

std::uint16_t metrics_server::port() const {
  return static_cast<std::uint16_t>(parts_->exposer.GetListeningPorts().at(0));
}

}  // namespace corbel::agent
