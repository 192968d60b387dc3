// The steps by which separate processes become a job.
#include "rt/boot/membership.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <exception>

#include "rt/base/error.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/text.hpp"
#include "rt/boot/census.hpp"
#include "rt/boot/environment.hpp"
#include "rt/boot/launcher.hpp"
#include "rt/boot/sockets.hpp"
#include "rt/boot/watchdog.hpp"

namespace corbel::rt::boot {
namespace {

// For a connection over a network that has another to fall back on. It allows for two lost packets.
constexpr std::chrono::seconds trial_patience{4};

// For tests: CORBEL_TEST_HOSTS=N deals the locales of `corbel run` out to N hosts, which all are this one.
std::vector<int> pretended_hosts(int locales) {
  const char* const given = std::getenv("CORBEL_TEST_HOSTS");
  const std::uint64_t count = std::max<std::uint64_t>(1, given != nullptr ? parse_count(given).value_or(1) : 1);
  std::vector<int> labels(static_cast<std::size_t>(locales));
  for (std::size_t locale = 0; locale < labels.size(); ++locale) labels[locale] = static_cast<int>(locale % count);
  return labels;
}

}  // namespace

membership::membership() {
  const bool has_rank = claim_rank();
  launcher_ = join_corbel_run(who_);
  if (!launcher_) {
    who_.job = new_job_id();
    who_.key = new_job_key();
    if (has_rank && rank_has_pmix()) launcher_ = join_pmix(who_);
  }
  who_.host_labels = pretended_hosts(who_.locales);
}

membership::~membership() = default;

bool membership::has_launcher() const noexcept { return launcher_ && launcher_->channel() >= 0; }

options membership::meet(const std::function<options()>& resolve) {
  if (who_.locales == 1) return resolve();
  options chosen;
  census_entry own;
  std::exception_ptr problem;
  try {
    chosen = resolve();
    own = describe_locale(chosen);
    if (who_.locale == 0) own.machine = topology().pack();
    if (!has_launcher()) describe_host(own, chosen);
  } catch (const failure& caught) {
    own.problem = caught.what();
    problem = std::current_exception();
  }
  if (who_.locale == 0 && !has_launcher()) {
    own.job = who_.job;
    own.key = who_.key;
  }
  const std::vector<std::string> gathered = all_gather(encode_entry(own));
  if (problem) std::rethrow_exception(problem);
  std::vector<census_entry> census(gathered.size());
  std::ranges::transform(gathered, census.begin(), decode_entry);
  check_census(census);
  sharing_ = sharing_of(census, who_.locale);
  if (own.network == census[0].network && own.cpuset == census[0].cpuset) known_machine_ = census[0].machine;
  if (has_launcher()) return chosen;

  who_.job = census[0].job;
  who_.key = census[0].key;
  who_.host_labels = host_labels_of(census);
  connect_lifelines(census, chosen);
  return chosen;
}

// The lifelines pass through every host, so they are also the test of a network.
void membership::connect_lifelines(const std::vector<census_entry>& census, const options& chosen) {
  directory job{who_.locale, who_.key, chosen.link_timeout, who_.host_labels, {}, {}};
  std::vector<host_facts> facts;
  for (int locale = 0; locale < who_.locales; ++locale) {
    if (job.host_of(locale) < facts.size()) continue;
    facts.push_back(census[static_cast<std::size_t>(locale)].host);
    job.host_names.push_back(printable(facts.back().name));
  }
  name_ = job.name_of(who_.locale);
  const std::vector<address_plan> plans =
      facts.size() > 1 ? plan_addresses(facts) : std::vector<address_plan>(1, {who_.address});

  for (const address_plan& plan : plans) {
    who_.address = plan[job.host_of(who_.locale)];
    unique_fd listener = facts.size() > 1 ? listen_on_network(who_.address, chosen.link_timeout) : listen_on_host();
    job.endpoints = all_gather(endpoint_of(listener.get()));
    auto tried = std::make_unique<peer_watch>(job, std::move(listener));
    std::string fault;
    try {
      tried->lines.connect(&plan == &plans.back() ? chosen.link_timeout : trial_patience);
    } catch (const failure& caught) {
      // A peer may have died, and then a gathering would never end. The others learn of it as the lifelines close.
      if (&plan == &plans.back()) throw;
      fault = caught.what();
    }
    if (&plan != &plans.back() && !std::ranges::all_of(all_gather(fault), &std::string::empty)) continue;
    peers_ = std::move(tried);
    return;
  }
}

void membership::share_leak_options(std::string_view encoded) {
  if (launcher_) launcher_->share_leak_options(encoded);
}

void membership::watch(void (*last_rites)(std::string_view cause) noexcept) {
  if (launcher_) watchdog_ = std::make_unique<watchdog>(launcher_->channel(), std::move(peers_), last_rites);
}

std::vector<std::string> membership::all_gather(std::string_view mine) {
  if (who_.locales == 1) return {std::string(mine)};
  return launcher_->all_gather(mine);
}

// Peers close their ports as they end, and a locale that is slower than they are must not take that for a loss.
void membership::part() {
  if (who_.locales > 1) launcher_->barrier();
  if (watchdog_ && !has_launcher()) watchdog_->leave({});
}

void membership::finish(bool fail_for_leaks) {
  has_left_ = true;
  if (watchdog_) watchdog_->leave({});
  if (launcher_) launcher_->finish(fail_for_leaks);
}

void membership::abandon(std::string_view deed) noexcept {
  // `corbel run` sees the end for itself.
  if (!launcher_ || has_launcher() || std::exchange(has_left_, true)) return;
  if (watchdog_)
    watchdog_->leave(insist("there is no memory to leave the job", [&] { return fmt::format("{} {}", name_, deed); }));
  // Nobody waits for a locale that is alone, so the launcher has nothing to complain of.
  if (who_.locales == 1) launcher_->finish(false);
}

void membership::abort(int status) noexcept {
  if (launcher_) launcher_->announce_abort();
  abandon(fmt::format("aborted with status {}", status));
}

void membership::detach() noexcept {
  if (watchdog_) watchdog_->detach();
  if (launcher_) launcher_->detach();
}

}  // namespace corbel::rt::boot
