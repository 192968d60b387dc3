// A process may have been killed while it wrote, so every count and number in a file is checked.
#include "rt/leakcheck/tracing/findings.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "rt/base/bytes.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"
#include "rt/leakcheck/scan/findings_format.hpp"
#include "rt/leakcheck/scan/proc_files.hpp"
#include "rt/leakcheck/tracing/preloading.hpp"
#include "rt/leakcheck/tracing/rows.hpp"

namespace corbel::rt::leakcheck {
namespace {

template <class T>
std::vector<T> read_list(byte_reader& reader, std::uint64_t count) {
  std::vector<T> list;
  while (list.size() < count) list.push_back(reader.value<T>());
  return list;
}

constexpr std::string_view job_report_ending = ".job";

std::string command_of(std::string words) {
  std::ranges::replace(words, '\0', ' ');
  return trimmed(words).empty() ? "(unknown)" : std::string(trimmed(words));
}

// PoCL runs the system's linker for each new kernel, and that frees little.
bool is_pocls_linker(std::string_view command) {
  const std::size_t output = command.find(" -shared -o ");
  return command.substr(0, command.find(' ')).ends_with("/ld") && output != std::string_view::npos &&
         command.find("/tempfile_", output) != std::string_view::npos;
}

// By its byte, since any other than 0 and 1 must not even be read as a bool.
bool is_flag(const bool& stored) noexcept { return static_cast<unsigned char>(bytes_of(stored)[0]) <= 1; }

bool is_sound(const findings_header& header, std::span<const telemetry::module_file> modules,
              std::span<const block_group> groups) noexcept {
  return is_flag(header.is_child) && is_flag(header.has_own_malloc) &&
         std::ranges::all_of(modules, [](const auto& each) { return std::ranges::count(each.path, '\0') != 0; }) &&
         std::ranges::all_of(groups, [](const block_group& each) {
           return each.fate <= block_fate::kept && is_flag(each.is_corbels) && is_flag(each.is_lost_through_corbels);
         });
}

void add_scan(std::string_view contents, exit_scans& into) {
  byte_reader reader(contents);
  const auto header = reader.value<findings_header>();
  if (header.version != findings_version) throw failure(CORBEL_BAD_ARGUMENT, "it is of another version");
  const std::string command = command_of({header.command.begin(), header.command.end()});
  const auto modules = read_list<telemetry::module_file>(reader, header.modules);
  const auto nodes = read_list<telemetry::stack_node>(reader, header.stacks);
  const auto groups = read_list<block_group>(reader, header.groups);
  if (!is_sound(header, modules, groups)) throw failure(CORBEL_BAD_ARGUMENT, "it is damaged");
  if (header.is_child && is_pocls_linker(command)) return;
  const stack_source stacks{[&](stack_id id) {
                              if (id > nodes.size() || nodes[id - 1].outer >= id)
                                throw failure(CORBEL_BAD_ARGUMENT, "a stack is damaged");
                              return nodes[id - 1];
                            },
                            [&](std::uint32_t index) { return index < modules.size() ? &modules[index] : nullptr; }};
  if (header.freed_again != 0) {
    into.double_frees += fmt::format("corbel: the double free of {:#x} in `{}`:\n{}", header.block, printable(command),
                                     double_free_text(stacks, header.allocated, header.freed, header.freed_again));
    if (header.is_child) into.unchecked_children.insert({command, "freed a block twice"});
    return;
  }
  for (telemetry::leak& row : rows_of(stacks, groups, header.locale)) {
    // One row stands for the reachable blocks of all children, however many there are.
    if (header.is_child && !row.stack.empty()) row.process = command;
    into.rows.push_back(std::move(row));
  }
  if (header.is_child && header.has_own_malloc) into.unchecked_children.insert({command, "has a malloc of its own"});
  if (!header.is_child)
    (header.has_own_malloc ? into.locales_with_own_malloc : into.scanned_locales).insert(header.locale);
  into.has_failed_scan = into.has_failed_scan || header.flaw >= scan_flaw::blocks_missed;
  // A thread that ran on can only make a block look lost.
  const bool has_leaks =
      std::ranges::any_of(groups, [](const block_group& each) { return each.fate < block_fate::reachable; });
  if (header.flaw != scan_flaw::none && (has_leaks || header.flaw != scan_flaw::threads_ran_on))
    into.flaw = describe(header.flaw);
}

// Its blocks from malloc are in its processes' scans.
void add_inner_job(const telemetry::report& job, exit_scans& into) {
  if (!job.incomplete_because.empty()) into.unchecked_children.insert({job.command, job.incomplete_because});
  for (telemetry::leak row : job.leaks) {
    row.process = job.command;
    if (row.kind != "malloc") into.rows.push_back(std::move(row));
  }
}

}  // namespace

std::string findings_setting_for(int locale, bool shows_reachable, const std::string& folder) {
  return fmt::format("{}:{}:{}:{}:{}", locale, ::getpid(), shows_reachable ? 1 : 0, folder.size(), folder);
}

std::vector<findings_folder> findings_folders_of_this_process() {
  std::vector<findings_folder> folders;
  for_each_destination(findings_setting_of_this_process(), [&](const findings_destination& each) {
    folders.push_back({std::string(each.folder), each.locale});
  });
  return folders;
}

std::string findings_folder_stem(const std::string& job) { return job + ".findings."; }

std::string job_report_path(const std::string& folder, const std::string& job) {
  return fmt::format("{}/{}{}", folder, job, job_report_ending);
}
std::string remains_path(const std::string& folder, int locale) { return fmt::format("{}/{}.json", folder, locale); }

exit_scans read_exit_scans(const std::string& folder, const std::string& job) {
  exit_scans found;
  std::map<std::string, std::string> due;  // commands, by pid
  std::map<std::string, std::string> spawned;
  std::set<std::string> scanned;
  std::error_code ignored;
  for (const std::filesystem::directory_entry& each : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string ending = each.path().extension();
    const std::string writer = each.path().stem().stem();
    const auto contents = [&] { return read_file(each.path()).value_or(""); };
    try {
      if (ending == ".due" || ending == ".spawned") (ending == ".due" ? due : spawned)[writer] = command_of(contents());
      if (ending == job_report_ending && writer != job) add_inner_job(telemetry::from_json(contents()), found);
      if (ending != ".scan") continue;
      scanned.insert(writer);
      add_scan(contents(), found);
    } catch (const failure&) {
      found.flaw = fmt::format("process {} could not write all that its scan found", writer);
      found.has_failed_scan = true;
    }
  }
  std::erase_if(spawned, [&](const auto& each) { return scanned.contains(each.first); });
  due.merge(spawned);
  for (const auto& [process, command] : due) {
    found.unchecked_children.insert({command, "was killed, is static or set-user-ID, or ended past the C library"});
  }
  return found;
}

}  // namespace corbel::rt::leakcheck
