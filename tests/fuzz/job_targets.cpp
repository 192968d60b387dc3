// What a job reads as it starts: options, the system's files, and what its launcher and its peers say.
#include <array>
#include <cstdlib>

#include "rt/base/bytes.hpp"
#include "rt/base/cgroup.hpp"
#include "rt/base/options.hpp"
#include "rt/base/placement.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"
#include "rt/base/topology.hpp"
#include "rt/boot/census.hpp"
#include "rt/boot/environment.hpp"
#include "rt/boot/protocol.hpp"
#include "rt/leakcheck/policy.hpp"
#include "rt/leakcheck/scan/findings_format.hpp"
#include "rt/leakcheck/scan/proc_files.hpp"
#include "tests/fuzz/target.hpp"

namespace corbel::fuzz {
namespace {

using strings = std::vector<std::string>;
namespace boot = rt::boot;

strings option_seeds() {
  strings seeds{"workers=3\nmemory-limit=1.5g\nleaks=all\nfail-on-leak=1", "report=a.json\nreport=b.xml\nshuffle=7",
                "stack-size=4 MiB\ntransport=ofi\nprovider=tcp;ofi_rxm", "profile=p.json\nprofile-rate=100"};
  for (const rt::option_spec& each : rt::option_specs()) {
    const std::string usual = each.show({});
    try {
      rt::resolve_options({}, std::vector<rt::setting>{{each.name, usual}});
      seeds.push_back(std::string(each.name).append("=").append(usual));
    } catch (const rt::failure&) {  // NOLINT(bugprone-empty-catch): some defaults cannot be typed
    }
  }
  return seeds;
}

void read_options(std::string_view input) {
  std::vector<rt::setting> typed;
  while (!input.empty()) typed.push_back({take_field(input, '='), take_field(input, '\n')});
  const rt::options chosen = rt::resolve_options({}, typed);
  for (const rt::option_spec& each : rt::option_specs()) each.show(chosen);
}

void read_quantity(std::string_view input) {
  if (const auto bytes = rt::parse_size(input)) rt::format_size(*bytes);
  if (const auto count = rt::parse_count(input)) {
    expect(rt::parse_count(std::to_string(*count)) == count, "a count comes back");
  }
  const std::string shown = rt::printable(input);
  expect(shown.find_first_of("\x1b\n\r") == std::string::npos, "printable text has no control character");
  expect(rt::printable(shown) == shown, "printable text stays as it is");
}

void read_environment(std::string_view input) {
  static const std::vector<std::string> launchers{"PMIX_NAMESPACE",
                                                  "PMIX_RANK",
                                                  "PMI_SIZE",
                                                  "MPI_LOCALNRANKS",
                                                  "SLURM_STEP_NUM_TASKS",
                                                  "OMPI_COMM_WORLD_LOCAL_SIZE"};
  for (const std::string& name : launchers) ::unsetenv(name.c_str());
  strings lines;
  while (!input.empty()) lines.push_back(take_field(input, '\n'));
  std::vector<const char*> environment;
  for (const std::string& line : lines) {
    environment.push_back(line.c_str());
    std::string_view value = line;
    const std::string name = take_field(value, '=');
    if (std::ranges::count(launchers, name) != 0) ::setenv(name.c_str(), std::string(value).c_str(), 1);
    rt::leakcheck::for_each_destination(value, [&](const rt::leakcheck::findings_destination& each) {
      expect(value.find(each.folder) != std::string_view::npos, "a folder is part of the variable");
    });
  }
  environment.push_back(nullptr);
  rt::misspelt_variables(environment.data());
  boot::mpirun_ranks_on_this_host();
  boot::rank_has_pmix();
}

strings cgroup_seeds() {
  return {"0::/a\n|30 23 0:26 / /g rw,nosuid shared:4 - cgroup2 cgroup2 rw\n|150000 100000\n|1048576\n",
          "4:cpu,cpuacct:/pod/a\n3:memory:/pod/a\n|31 23 0:27 /pod /g rw - cgroup cgroup rw,cpu,cpuacct\n"
          "32 23 0:28 /pod /g rw master:1 - cgroup cgroup rw,memory\n|50000\n|9223372036854771712\n"};
}

void read_cgroups(std::string_view input) {
  if (input.find("..") != std::string_view::npos) return;
  put_file("proc/self/cgroup", take_field(input, '|'));
  put_file("proc/self/mountinfo", take_field(input, '|'));
  const std::string cpu = take_field(input, '|');
  for (const char* const name : {"g/a/cpu.max", "g/a/cpu.cfs_quota_us", "g/a/cpu.cfs_period_us"}) put_file(name, cpu);
  for (const char* const name : {"g/memory.max", "g/memory.limit_in_bytes"}) put_file(name, input);
  rt::placement_request request;
  request.limits = rt::read_cgroup_limits("./");
  static const rt::topology here;
  expect(!rt::place(here.usable(), request).workers.empty(), "a locale has a worker");
}

strings frame_seeds() {
  const boot::identity who{"0123abcd", 7, 1, 3, {{"workers", "2"}, {"report", "a.json"}}};
  rt::options leaks;
  leaks.reports = {"a.json", "b.xml"};
  leaks.suppressions = {"known"};
  put_file("known", "leak:grid\n");
  return {boot::encode_frame(boot::frame_kind::hello, boot::encode_hello()) +
              boot::encode_frame(boot::frame_kind::leak_options, rt::leakcheck::encode_leak_options(leaks)),
          boot::encode_frame(boot::frame_kind::welcome, boot::encode_welcome(who)) +
              boot::encode_frame(boot::frame_kind::gathered, boot::encode_gathered(strings{"one", "", "three"}))};
}

void read_frames(std::string_view input) {
  std::string received = without_slashes(input);
  while (const std::optional<boot::frame> next = boot::take_frame(received)) {
    if (next->kind == boot::frame_kind::hello) boot::check_hello(next->payload);
    if (next->kind == boot::frame_kind::gathered) boot::decode_gathered(next->payload);
    if (next->kind == boot::frame_kind::leak_options) rt::leakcheck::policy().adopt(next->payload);
    if (next->kind != boot::frame_kind::welcome) continue;
    const boot::identity who = boot::decode_welcome(next->payload);
    expect(who.locale >= 0 && who.locale < who.locales, "a locale is one of its job's");
  }
}

strings census_seeds() {
  strings entries;
  for (std::uint8_t host = 1; host <= 3; ++host) {
    boot::census_entry entry = boot::describe_locale({});
    entry.network = entry.host.name = "node" + std::to_string(host);
    entry.host.addresses = {{{"eth0"}, {10, 0, 0, host}, 1000, 24, 1, 1}, {{"ib0"}, {0xfd, 0, 1, host}, 0, 16, 0, 0}};
    entries.push_back(boot::encode_entry(entry));
  }
  return {boot::encode_gathered(entries)};
}

void read_census(std::string_view input) {
  std::vector<boot::census_entry> census;
  std::vector<boot::host_facts> hosts;
  for (const std::string& each : boot::decode_gathered(input)) {
    hosts.push_back(census.emplace_back(boot::decode_entry(each)).host);
  }
  if (census.size() < 2) return;
  boot::check_census(census);
  boot::host_labels_of(census);
  boot::sharing_of(census, 1);
  expect(!boot::plan_addresses(hosts).empty(), "there is a plan or a refusal");
}

void read_machine(std::string_view input) {
  rt::placement_request request;
  request.workers = 3;
  expect(rt::place(rt::topology(input).usable(), request).workers.size() == 3, "each worker has a place");
}

}  // namespace

std::vector<target> job_targets() {
  const std::string without_cores = rt::byte_writer().text("").value('\1').value(std::uint64_t{1} << 30U).take();
  return {{"options", option_seeds, read_options},
          {"quantity", [] { return strings{"4096", " 4GiB", "1.5 gb", "na\xc3\xafve \xe2\x82\xac"}; }, read_quantity},
          {"environment",
           [] {
             return strings{"CORBEL_WORKER=2\nCORBEL_ROOT=opt\nPMIX_NAMESPACE=n\nPMIX_RANK=1\nPMI_SIZE=4",
                            "SLURM_STEP_NUM_TASKS=1\nOMPI_COMM_WORLD_LOCAL_SIZE=2\nMPI_LOCALNRANKS=1\n"
                            "CORBEL_LEAK_FINDINGS=0:123:1:4:/run1:99:0:2:/a"};
           },
           read_environment},
          {"cgroup", cgroup_seeds, read_cgroups, 4},
          {"launcher_frames", frame_seeds, read_frames},
          {"census", census_seeds, read_census},
          {"machine", [] { return strings{rt::topology().pack()}; }, read_machine, 4, {without_cores}}};
}

}  // namespace corbel::fuzz
