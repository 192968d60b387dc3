// A module's .eh_frame_hdr holds its records in a sorted table, and the loader finds that without a lock.
#include "rt/telemetry/stack/unwind_record.hpp"

#include <dlfcn.h>
#include <dwarf.h>

#include <algorithm>

namespace corbel::rt::telemetry {

struct unwind_bases {
  void* text;
  void* data;
  void* function;
};

const void* compilers_search(void* address, unwind_bases* bases) asm("_Unwind_Find_FDE");

namespace {

unwind_record ask_compilers_library(std::uintptr_t address) noexcept {
  unwind_bases bases{};
  const void* const record = compilers_search(reinterpret_cast<void*>(address), &bases);
  return {static_cast<const std::uint8_t*>(record), reinterpret_cast<std::uintptr_t>(bases.function)};
}

#if defined(DLFO_STRUCT_HAS_EH_DBASE)

// As every linker writes it. Its entries follow, with distances from its start.
struct table_header {
  std::uint8_t version;
  std::uint8_t pointer_encoding;
  std::uint8_t count_encoding;
  std::uint8_t entry_encoding;
  std::int32_t records;
  std::uint32_t count;
};
struct table_entry {
  std::int32_t function;
  std::int32_t record;
};

unwind_record search_own_table(std::uintptr_t address) noexcept {
  dl_find_object module;
  if (_dl_find_object(reinterpret_cast<void*>(address), &module) != 0 || module.dlfo_eh_frame == nullptr) return {};
  const auto* const header = static_cast<const table_header*>(module.dlfo_eh_frame);
  if (header->version != 1 || (header->pointer_encoding & 7U) != DW_EH_PE_udata4 ||
      header->count_encoding != DW_EH_PE_udata4 || header->entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
    return {};
  }
  const auto origin = reinterpret_cast<std::uintptr_t>(header);
  const auto at = [origin](std::int32_t distance) {
    return origin + static_cast<std::uintptr_t>(std::intptr_t{distance});
  };
  const auto* const first = reinterpret_cast<const table_entry*>(header + 1);
  const table_entry* const after = std::partition_point(
      first, first + header->count, [&](const table_entry& each) { return at(each.function) <= address; });
  if (after == first) return {};
  return {reinterpret_cast<const std::uint8_t*>(at(after[-1].record)), at(after[-1].function)};
}

#else

// Before glibc 2.35 there is no other way.
unwind_record search_own_table(std::uintptr_t address) noexcept { return ask_compilers_library(address); }

#endif

}  // namespace

unwind_record find_unwind_record(std::uintptr_t address, may_lock locking) noexcept {
  return locking == may_lock::yes ? ask_compilers_library(address) : search_own_table(address);
}

}  // namespace corbel::rt::telemetry
