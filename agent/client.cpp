// Each call's request, and how the agents' answers to it are joined.
#include "agent/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <random>

#include "agent/links.hpp"
#include "agent/merge.hpp"
#include "agent/messages.hpp"
#include "agent/service.hpp"
#include "agent/task_messages.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::agent {
namespace {

[[noreturn]] void throw_ambiguous(const std::string& wanted) {
  throw rt::failure(
      CORBEL_SYSTEM_ERROR,
      fmt::format("the ids of several jobs start with \"{}\"\n  `corbel ps` lists them.", rt::printable(wanted)));
}

agent_info info_in(const v1::AgentInfo& message) {
  return {message.version(), message.pid(), message.host(), message.idle_seconds()};
}

}  // namespace

client::client(std::vector<address> agents, client_options options) {
  silence_grpc();
  if (agents.size() > 100) allow_many_connections();
  links_ = std::make_unique<links>(std::move(agents), std::move(options));
}

client::~client() = default;

agent_info client::info() {
  const auto said = links_->ask<agent_info>(links_->everyone(), v1::GetAgentInfoRequest(),
                                            &v1::Agent::Stub::AsyncGetAgentInfo, info_in);
  said.require_some();
  return said.parts.front();
}

job_list client::jobs(const std::string& wanted) {
  v1::ListJobsRequest request;
  request.set_job(rt::telemetry::valid_utf8(wanted));
  auto said = links_->ask<job_list>(links_->everyone(), request, &v1::Agent::Stub::AsyncListJobs, model_of);
  said.require_some();
  job_list all = merge(std::move(said.parts));
  if (!wanted.empty() && all.jobs.size() > 1) throw_ambiguous(wanted);
  all.notes.unreachable = std::move(said.unreachable);
  return all;
}

// Each agent picks a job by itself. Most often all pick the same; those that did not are asked again, by its id.
job_report client::report(report_query query) {
  const auto ask = [&](std::vector<std::size_t> whom) {
    v1::GetReportRequest request;
    fill(request, query);
    return links_->ask<job_report>(std::move(whom), request, &v1::Agent::Stub::AsyncGetReport, model_of);
  };
  answers<job_report> said = ask(links_->everyone());
  said.require_some();
  const std::string wanted = std::exchange(
      query.job,
      std::ranges::min_element(said.parts, {}, [](const job_report& part) { return rank_of(part.about); })->about.id);
  std::vector<job_report> parts;
  std::vector<std::size_t> others;
  for (std::size_t at = 0; at < said.parts.size(); ++at) {
    if (said.parts[at].about.id == query.job) {
      parts.push_back(std::move(said.parts[at]));
    } else {
      others.push_back(said.givers[at]);
    }
  }
  if (!others.empty() && !wanted.empty()) throw_ambiguous(wanted);
  answers<job_report> again = ask(std::move(others));
  for (job_report& part : again.parts) {
    if (part.about.id == query.job) parts.push_back(std::move(part));
  }
  job_report whole = merge(std::move(parts));
  whole.notes.unreachable = std::move(said.unreachable);
  for (absence& each : again.unreachable) whole.notes.unreachable.push_back(std::move(each));
  return whole;
}

job_tasks client::tasks(const std::string& id) {
  v1::GetTasksRequest request;
  request.set_job(rt::telemetry::valid_utf8(id));
  request.set_wait_seconds(links_->wait_seconds());
  auto said = links_->ask<job_tasks>(links_->everyone(), request, &v1::Agent::Stub::AsyncGetTasks, model_of);
  said.require_some();
  // One host may have been named twice.
  std::map<int, locale_tasks> by_locale;
  for (job_tasks& part : said.parts) {
    if (part.job != id) continue;
    for (locale_tasks& each : part.locales) by_locale.try_emplace(each.locale, std::move(each));
  }
  job_tasks whole{id, {}, std::move(said.unreachable)};
  for (auto& [locale, each] : by_locale) whole.locales.push_back(std::move(each));
  return whole;
}

job_parts client::profile(const std::string& id, double seconds, std::uint32_t hertz,
                          const std::function<bool()>& must_end) {
  v1::TakeProfileRequest request;
  request.set_job(rt::telemetry::valid_utf8(id));
  request.set_id(std::random_device()());
  request.set_seconds(seconds);
  request.set_rate(hertz);
  request.set_wait_seconds(links_->wait_seconds());
  answers<part_set> said = links_->take_profile(request, must_end);
  if (!said.unreachable.empty() || !said.not_found.empty()) said.require_some();
  job_parts whole{{}, std::move(said.unreachable)};
  for (part_set& each : said.parts) whole.parts.merge(std::move(each));
  return whole;
}

std::vector<std::string> describe(const std::vector<absence>& unreachable) {
  std::map<std::string, std::string> by_reason;
  for (const absence& each : unreachable) {
    std::string& agents = by_reason[each.reason];
    agents += (agents.empty() ? "" : ", ") + rt::printable(each.agent);
  }
  std::vector<std::string> lines;
  lines.reserve(by_reason.size());
  for (const auto& [reason, agents] : by_reason) lines.push_back(fmt::format("no answer from {}: {}", agents, reason));
  return lines;
}

}  // namespace corbel::agent
