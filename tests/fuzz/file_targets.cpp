// Files that a user names or a job leaves: suppressions, reports, profiles, scans and NumPy's headers.
#include <corbel/abi/array_file.h>

#include <bit>

#include "cli/report/analysis.hpp"
#include "cli/report/spellings.hpp"
#include "cli/report/views.hpp"
#include "rt/array/npy/disk.hpp"
#include "rt/base/bytes.hpp"
#include "rt/leakcheck/baseline.hpp"
#include "rt/leakcheck/scan/findings_format.hpp"
#include "rt/leakcheck/suppressions.hpp"
#include "rt/leakcheck/tracing/findings.hpp"
#include "rt/profile/part.hpp"
#include "rt/profile/profile_file.hpp"
#include "rt/profile/recording.hpp"
#include "rt/profile/tick.hpp"
#include "rt/telemetry/report_file.hpp"
#include "rt/telemetry/report_text.hpp"
#include "tests/fuzz/target.hpp"

namespace corbel::fuzz {
namespace {

namespace leakcheck = rt::leakcheck;
namespace telemetry = rt::telemetry;

telemetry::report some_report() {
  telemetry::report made{"0123abcd", "heat 100", 3, false, {}, {}, {}, {}, telemetry::leak_state::leaked};
  made.leaks = {{"heat.cpp", 18, "grid", 2, 4096, {0, 2}, "array"}, {"mesh.cpp", 7, "", 1, 24, {1}, "malloc"}};
  made.leaks[0].source = "auto* grid = new array<double>(space);";
  made.leaks[1].reach = telemetry::reachability::indirect;
  made.leaks[1].stack = made.leaks[1].lost_through = {{"refine(int)", "mesh.cpp", 7, true, "heat", 4660, {}, "malloc"},
                                                      {"main", "heat.cpp", 40, false, "heat", 5000, {0, 1}}};
  made.by_site = {{"heat.cpp", 30, "grid", "get", 10, 80}};
  made.by_peer = {{0, 1, "get", 10, 80}, {2, 0, "put", 1, 8}};
  made.memory = {{0, 10, 20, 30, 40, 50}, {2, 1, 2, 3, 4, 5}};
  made.not_leaks = {made.leaks[1]};
  made.not_leaks[0].reach = telemetry::reachability::reachable;
  made.suppressions = {{"cache", "known.supp", 2, {made.leaks[0]}}};
  return made;
}

void show(const telemetry::report& saved) {
  telemetry::whole_text(saved, telemetry::screenful_of_sites, true);
  telemetry::whole_text(saved, telemetry::all_sites, false);
  telemetry::to_junit(saved);
  telemetry::to_sarif(saved);
  cli::report::report_page(saved);
}

void read_rules_for_leaks(std::string_view /*input*/) {
  telemetry::report found = some_report();
  found.suppressions = leakcheck::read_suppressions(input_file);
  leakcheck::suppress(found);
  telemetry::excuses_text(found);
}

void read_report(std::string_view /*input*/) {
  const telemetry::report saved = telemetry::load_report(input_file);
  show(saved);
  expect(telemetry::from_json(to_json(saved)).leaks.size() == saved.leaks.size(), "a report comes back");
  show(telemetry::merge(std::vector{saved, saved}));
  std::vector<telemetry::leak> leaks = some_report().leaks;
  leakcheck::sources program(".");
  leakcheck::compare_with_baseline(leaks, leakcheck::read_baseline(input_file), program);
}

void show(rt::profile::profile taken) {
  cli::report::unify_spellings(taken);
  for (const bool with_runtime : {false, true}) {
    const cli::report::analysis found(taken, with_runtime);
    for (const auto view :
         {cli::report::figures_json, cli::report::profile_page, cli::report::folded_stacks, cli::report::pprof_file}) {
      if (!with_runtime) view(found);
    }
    summary_text(found, with_runtime, true);
  }
  cli::report::timeline_json(taken);
}

void read_profile(std::string_view input) {
  rt::profile::claims_to_be_profile(input);
  show(rt::profile::from_file_text(input, input_file));
}

// Locale 0 spawns inside a loop, and locale 1 takes samples in the task. The second part is the seed.
std::vector<std::string> profile_parts() {
  using rt::profile::part_node;
  using rt::task::trail::node_kind;
  rt::profile::locale_part first{.tick_ns = 1000, .length_ns = 5000, .threadless_ns = {0, 100}};
  first.traffic.locales = 2;
  first.sites = {{}, {}, {"a.cpp", 7, ""}, {"a.cpp", 3, "grid"}};
  first.modules = {{{1, 2, 3}, {"missing.so"}}};
  const std::uint64_t nowhere = part_node::in_no_module << part_node::offset_bits;
  first.nodes = {{},
                 {0, node_kind::call, nowhere | 10},
                 {1, node_kind::spawn},
                 {0, node_kind::statement, 2},
                 {3, node_kind::writes, 3},
                 {0, node_kind::nest, 4, 9}};
  rt::profile::locale_part second = first;
  second.locale = 1;
  second.events.resize(2);
  second.nodes.insert(second.nodes.end(),
                      {{0, node_kind::spawn_filter},
                       {6, node_kind::remote_stack, 2},
                       {7, node_kind::call, 20},
                       {0, node_kind::remote_nest, 5},
                       {8, node_kind::context, 9},
                       {10, node_kind::tick, std::bit_cast<std::uint64_t>(rt::profile::tick_key{}), 5}});
  return {encode(first), encode(second)};
}

void read_profile_part(std::string_view input) {
  static const std::string first = profile_parts()[0];
  const std::string part = without_slashes(input);
  rt::profile::decode_part(part);
  const std::string saved = to_json(rt::profile::assemble(std::vector{first, part}));
  try {
    show(rt::profile::from_json(saved));
  } catch (const rt::failure& refusal) {
    throw std::logic_error(std::string("an assembled profile cannot be read: ") + refusal.what());
  }
}

std::string scan_with(telemetry::stack_id freed_again, leakcheck::block_fate fate) {
  const leakcheck::findings_header header{
      leakcheck::findings_version, 0, 1, 3, 2, true, false, {}, 64, 1, 3, freed_again, {"heat 100"}};
  rt::byte_writer scan;
  scan.value(header).value(telemetry::module_file{{1, 2, 3}, {"missing.so"}});
  scan.value(telemetry::stack_node{0, 0, 100}).value(telemetry::stack_node{1, telemetry::code_place::spawn, 1});
  scan.value(telemetry::stack_node{2, telemetry::code_place::site, 0});
  scan.value(leakcheck::block_group{3, 0, 2, 64, fate, true, false, 0});
  scan.value(leakcheck::block_group{1, 3, 1, 8, leakcheck::block_fate::indirect, false, true, 0});
  return scan.take();
}

std::vector<std::string> scan_seeds() {
  return {scan_with(0, leakcheck::block_fate::lost), scan_with(2, leakcheck::block_fate::lost)};
}

void read_scan(std::string_view input) {
  put_file("findings/7.0.scan", without_slashes(input));
  telemetry::report found = some_report();
  found.leaks = leakcheck::read_exit_scans("findings", found.job).rows;
  telemetry::whole_text(found, telemetry::all_sites, false);
  to_json(found);
}

// A seed is the dictionary alone, or else the whole start of a file.
void read_numpy_header(std::string_view input) {
  namespace npy = rt::array::npy;
  rt::byte_writer file;
  if (input.starts_with('{')) file.raw({"\x93NUMPY\2\0", 8}).value(static_cast<std::uint32_t>(input.size()));
  const std::string_view bytes = file.raw(input).view();
  npy::header read = npy::parse_header(bytes.substr(0, npy::header_bytes(bytes.substr(0, npy::preamble_bytes))));
  expect(read.file_bytes() >= read.data_offset && read.type.exists(), "a header describes a file that can be");
  expect(npy::parse_header(npy::format_header(read)).describe_shape() == read.describe_shape(), "a shape comes back");
}

std::vector<std::string> numpy_seeds() {
  rt::array::npy::header usual{{CORBEL_NPY_FLOAT, 8}, 2, {3, 4}, 0, false, false};
  return {format_header(usual), "{'descr': '>i4', 'fortran_order': True, 'shape': (2, 3L, 5,), }\n",
          "{\"shape\": (7,), \"descr\": \"<c16\", \"fortran_order\": False}"};
}

}  // namespace

std::vector<target> file_targets() {
  using seed_list = std::vector<std::string>;
  return {{"suppressions",
           [] {
             return seed_list{"# known\nleak:heat.cpp:18\nleak:^re*ne\r\n  leak:*.cpp$\n",
                              std::string("\xff\xfel\0e\0a\0k\0:\0g\0\n\0", 16)};
           },
           read_rules_for_leaks},
          {"report", [] { return seed_list{to_json(some_report())}; }, read_report, 4},
          {"profile", [] { return seed_list{sample("tests/profile/version_1.json")}; }, read_profile, 4},
          {"profile_part", [] { return seed_list{profile_parts()[1]}; }, read_profile_part, 4},
          {"scan", scan_seeds, read_scan, 2, {scan_with(0, leakcheck::block_fate{253})}},
          {"numpy_header", numpy_seeds, read_numpy_header}};
}

}  // namespace corbel::fuzz
