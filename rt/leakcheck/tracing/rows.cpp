// Groups are merged by their places first, so that each distinct stack is looked up once.
#include "rt/leakcheck/tracing/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "rt/base/bytes.hpp"
#include "rt/leakcheck/scan/allocator_call.hpp"
#include "rt/telemetry/frame_owner.hpp"
#include "rt/telemetry/report_text.hpp"
#include "rt/telemetry/sites.hpp"
#include "rt/telemetry/stack/symbols.hpp"

namespace corbel::rt::leakcheck {
namespace {

using telemetry::code_place;
using telemetry::file_name;
using telemetry::frame;

// A lost tree that was built by recursion has a stack for each node. Beyond this many, recursion is left out of them.
constexpr std::size_t most_exact_groups = 2000;

// Innermost first.
std::vector<code_place> places_of(const stack_source& stacks, stack_id id, bool without_recursion = false) {
  std::vector<code_place> places;
  std::ptrdiff_t task_start = 0;
  while (id != 0) {
    const telemetry::stack_node node = stacks.node(id);
    if (without_recursion)
      places.erase(std::find(places.begin() + task_start, places.end(), node.place()), places.end());
    places.push_back(node.place());
    if (node.module == code_place::spawn) task_start = std::ssize(places);
    id = node.outer;
  }
  return places;
}

// `shows_allocator`: if Corbel itself called malloc, that must be seen.
std::vector<frame> frames_of(const stack_source& stacks, std::span<const code_place> places, bool shows_allocator) {
  std::vector<frame> frames;
  std::vector<int> spawned_from;
  for (const code_place& place : places) {
    if (place.module == code_place::spawn) spawned_from = {static_cast<int>(place.offset)};
    if (place.module == code_place::spawn || place.module == code_place::site) continue;
    const telemetry::module_file* const module = stacks.module(place.module);
    std::vector<frame> calls = module != nullptr ? telemetry::frames_at(*module, place.offset) : std::vector<frame>(1);
    if (module == nullptr) calls.front().offset = place.offset;
    for (frame& call : calls) {
      const bool is_preload = is_in(call, {"libcorbel_preload"});
      shows_allocator = shows_allocator && spawned_from.empty() && (is_preload || is_systems(call));
      if (is_preload || is_corbels_header(call) || (is_corbels_library(call) && !shows_allocator)) {
        while (!frames.empty() && is_call_helper(frames.back())) frames.pop_back();
        if (!call.inlined && !frames.empty()) frames.back().inlined = false;
        continue;
      }
      call.spawned_from = std::exchange(spawned_from, {});
      frames.push_back(std::move(call));
      if (frames.back().function == "main") return frames;
    }
  }
  return frames;
}

bool has_any_of(std::string_view path, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return path.find(part) != std::string_view::npos; });
}

bool is_gpu_driver(std::string_view path) {
  return has_any_of(path,
                    {"/libOpenCL.", "/libpocl", "/libcuda.so", "/libnvrtc", "/libnvidia-", "/libamdocl", "/libigdrcl"});
}

// libfabric loses blocks as it starts, and the program can do nothing about those of a library that Corbel called or
// loaded. Nor about those that a GPU's driver loses on a thread of its own.
bool is_runtimes_library(const stack_source& stacks, std::span<const code_place> places) {
  bool through_loader = false;
  bool is_drivers_alone = true;
  bool has_driver = false;
  std::string_view callee;
  for (const code_place& place : places) {
    if (place.module == allocator_module) continue;
    const telemetry::module_file* const module = stacks.module(place.module);
    if (module == nullptr) return false;
    const std::string_view path(module->path.data(), std::ranges::find(module->path, '\0'));
    if (file_name(path).starts_with("libcorbel.so")) {
      return has_any_of(callee, {"/libfabric", "/libpmix", "/libhwloc", "/libdw"}) || is_gpu_driver(callee) ||
             (through_loader && has_any_of(callee, {"/libc.so"}));
    }
    has_driver = has_driver || is_gpu_driver(path);
    is_drivers_alone =
        is_drivers_alone && (is_gpu_driver(path) || has_any_of(path, {"/libc.so", "/libstdc++", "/libLLVM", "/libclang",
                                                                      "/libcorbel_preload", "/ld-linux"}));
    through_loader = through_loader || file_name(path).starts_with("ld-linux");
    callee = path;
  }
  return has_driver && is_drivers_alone;
}

void name_allocator(std::vector<frame>& stack, std::span<const code_place> places) {
  if (stack.empty()) return;
  const std::uint64_t call = places.front().module == allocator_module ? places.front().offset : 0;
  if (call < allocator_names.size()) stack.front().allocator = allocator_names.at(call);
}

void locate(telemetry::leak& row) {
  const std::vector<frame>& stack = row.stack;
  auto own = std::ranges::find_if_not(stack, telemetry::is_systems);
  if (own == stack.end()) own = stack.begin();
  if (own == stack.end()) {
    row.file = row.reach == telemetry::reachability::reachable ? "(malloc)" : "(unknown)";
  } else if (own->line != 0) {
    row.file = own->file;
    row.line = own->line;
  } else {
    row.file = fmt::format("{}+{:#x}", file_name(own->module), own->offset);
  }
}

struct merged_group {
  block_group sum;
  std::vector<code_place> places;
  std::vector<code_place> lost_through;
};

std::vector<merged_group> merge_groups(const stack_source& stacks, std::span<const block_group> groups) {
  const auto is_lost = [](const block_group& each) { return each.fate < block_fate::reachable; };
  const bool has_many_leaks = std::cmp_greater(std::ranges::count_if(groups, is_lost), most_exact_groups);
  std::vector<merged_group> merged;
  std::unordered_map<std::string, std::size_t> numbers;
  for (const block_group& each : groups) {
    const bool without_recursion = is_lost(each) ? has_many_leaks : groups.size() > most_exact_groups;
    merged_group next{each, places_of(stacks, each.stack, without_recursion),
                      places_of(stacks, each.lost_through, without_recursion)};
    byte_writer key;
    key.value(each.fate).value(each.is_corbels).value(each.is_lost_through_corbels).value(next.places.size());
    for (const auto* const places : {&next.places, &next.lost_through}) {
      for (const code_place& place : *places) key.value(place.module).value(place.offset);
    }
    if (const auto [found, is_new] = numbers.try_emplace(key.take(), merged.size()); is_new) {
      merged.push_back(std::move(next));
    } else {
      merged[found->second].sum.blocks += each.blocks;
      merged[found->second].sum.bytes += each.bytes;
    }
  }
  return merged;
}

}  // namespace

std::vector<telemetry::leak> rows_of(const stack_source& stacks, std::span<const block_group> groups, int locale) {
  static_assert(static_cast<int>(block_fate::kept) == static_cast<int>(telemetry::reachability::kept));
  std::vector<telemetry::leak> rows;
  for (const auto& [sum, places, lost_through] : merge_groups(stacks, groups)) {
    telemetry::leak& row = rows.emplace_back();
    row.blocks = sum.blocks;
    row.bytes = sum.bytes;
    row.locales = {locale};
    row.reach = static_cast<telemetry::reachability>(sum.fate);
    row.stack = frames_of(stacks, places, !sum.is_corbels);
    row.lost_through = frames_of(stacks, lost_through, false);
    if (!sum.is_lost_through_corbels) name_allocator(row.lost_through, lost_through);
    if (!sum.is_corbels) {
      name_allocator(row.stack, places);
      row.kind = "malloc";
      if (is_leak(row.reach) && is_runtimes_library(stacks, places)) row.reach = telemetry::reachability::kept;
      locate(row);
      continue;
    }
    const bool has_site = !places.empty() && places.front().module == code_place::site;
    const telemetry::site_record& site =
        telemetry::site_of(has_site ? static_cast<telemetry::site_id>(places.front().offset) : telemetry::unknown_site);
    row.file = site.file;
    row.line = site.line;
    row.name = site.name;
    row.kind = telemetry::name_of(site.kind);
  }
  return rows;
}

std::string double_free_text(const stack_source& stacks, stack_id allocated, stack_id freed, stack_id freed_again) {
  std::string text;
  for (const auto& [heading, id] :
       {std::pair("allocated", allocated), {"first freed", freed}, {"freed again", freed_again}}) {
    text += fmt::format("  {} at:{}\n", heading,
                        telemetry::stack_text(frames_of(stacks, places_of(stacks, id), false), "    "));
  }
  return text;
}

std::string_view describe(scan_flaw flaw) noexcept {
  constexpr std::array<std::string_view, 4> texts{
      "",
      "a thread that blocks signals could not be stopped, since ptrace is forbidden or in use, so a block that only "
      "its registers hold may be called lost",
      "there was no memory to track some blocks, so leaks may be missing, and blocks that those hold may be called "
      "lost",
      "the scan for leaks failed: it needs x86-64 or aarch64, /proc, a few descriptors, and address space for its "
      "lists"};
  return texts[std::min<std::size_t>(static_cast<std::size_t>(flaw), texts.size() - 1)];
}

}  // namespace corbel::rt::leakcheck
