// Finding the module that holds a function, and its build id, in the loader's own lists.
#include "rt/comm/call/code.hpp"

#include <corbel/abi/remote.h>
#include <fmt/core.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "rt/base/bytes.hpp"
#include "rt/base/error.hpp"

namespace corbel::rt::comm {
namespace {

struct loaded_module {
  std::uintptr_t base = 0;
  std::span<const ElfW(Phdr)> headers;

  [[nodiscard]] bool has_code_at(std::uintptr_t offset) const noexcept {
    return std::ranges::any_of(headers, [&](const auto& part) {
      return part.p_type == PT_LOAD && (part.p_flags & PF_X) != 0 && offset - part.p_vaddr < part.p_memsz;
    });
  }

  // Without a build id, the sizes and places of the module's parts stand in. They tell most builds apart.
  [[nodiscard]] std::uint64_t id() const noexcept {
    for (const auto& part : headers) {
      if (part.p_type != PT_NOTE) continue;
      if (const std::string_view found = build_id_in(part); !found.empty()) return hash_bytes(found);
    }
    return hash_bytes({reinterpret_cast<const char*>(headers.data()), headers.size_bytes()});
  }

 private:
  [[nodiscard]] std::string_view build_id_in(const ElfW(Phdr) & part) const noexcept {
    const std::uint64_t alignment = part.p_align == 8 ? 8 : 4;
    std::string_view notes(reinterpret_cast<const char*>(base + part.p_vaddr), part.p_memsz);
    for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
      std::memcpy(&note, notes.data(), sizeof note);
      const std::uint64_t contents = round_up(sizeof note + note.n_namesz, alignment);
      const std::uint64_t next = round_up(contents + note.n_descsz, alignment);
      if (next > notes.size()) break;
      if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note, note.n_namesz).starts_with("GNU")) {
        return notes.substr(contents, note.n_descsz);
      }
      notes.remove_prefix(next);
    }
    return {};
  }
};

struct named_module {
  loaded_module where;
  std::uint64_t id = 0;
};

// The first part of a module that holds code.
struct code_range {
  std::uintptr_t start = 0;
  std::uintptr_t bytes = 0;
};

// The first module, in the loader's order, that `wanted` accepts. The executable comes first.
template <class Predicate>
std::optional<named_module> find_module(Predicate wanted) noexcept {
  struct search {
    Predicate& wanted;
    std::optional<named_module> found;
  } state{wanted, std::nullopt};
  ::dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* context) {
        auto& self = *static_cast<search*>(context);
        const loaded_module each{info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
        if (self.wanted(each)) self.found = {each, each.id()};
        return self.found ? 1 : 0;
      },
      &state);
  return state.found;
}

std::optional<named_module> module_at(std::uintptr_t address) noexcept {
  return find_module([&](const loaded_module& each) { return each.has_code_at(address - each.base); });
}

// The executable and Corbel itself. Only these are remembered: any other may be unloaded, and its addresses reused.
const std::array<named_module, 2>& lasting_modules() noexcept {
  static const std::array<named_module, 2> modules{
      find_module([](const loaded_module&) { return true; }).value_or(named_module{}),
      module_at(reinterpret_cast<std::uintptr_t>(&this_build)).value_or(named_module{})};
  return modules;
}

// A short code is twice the offset into one of these, plus which one, plus this.
constexpr std::uint32_t first_short_code = 2;

code_range short_range_of(const loaded_module& where) noexcept {
  constexpr std::uintptr_t most = (UINT32_MAX - first_short_code) / 2;
  for (const auto& part : where.headers) {
    if (part.p_type == PT_LOAD && (part.p_flags & PF_X) != 0) {
      return {where.base + part.p_vaddr, std::min<std::uintptr_t>(part.p_memsz, most)};
    }
  }
  return {};
}

const std::array short_ranges{short_range_of(lasting_modules()[0].where), short_range_of(lasting_modules()[1].where)};

}  // namespace

std::uint32_t to_short_code(const void* function) noexcept {
  for (std::uint32_t which = 0; which < short_ranges.size(); ++which) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(function) - short_ranges[which].start;
    if (offset < short_ranges[which].bytes) return static_cast<std::uint32_t>(2 * offset) + which + first_short_code;
  }
  return 0;
}

void* from_short_code(std::uint32_t code) {
  const code_range& range = short_ranges[code % 2];
  const std::uint32_t offset = (code - first_short_code) / 2;
  if (offset >= range.bytes) throw failure(CORBEL_BAD_ARGUMENT, "a function lies outside the program");
  return reinterpret_cast<void*>(range.start + offset);
}

code_ref to_code(const void* function) {
  if (function == nullptr) return {};
  const auto address = reinterpret_cast<std::uintptr_t>(function);
  for (const auto& [where, id] : lasting_modules()) {
    if (where.has_code_at(address - where.base)) return {id, address - where.base};
  }
  if (const auto found = module_at(address)) return {found->id, address - found->where.base};
  throw failure(CORBEL_BAD_ARGUMENT,
                fmt::format("the function at {:#x} is in no executable or library, so it cannot travel", address));
}

void* from_code(code_ref code) {
  if (code.module == 0 && code.offset == 0) return nullptr;
  const auto& lasting = lasting_modules();
  const auto known = std::ranges::find(lasting, code.module, &named_module::id);
  const auto found = known != lasting.end()
                         ? *known
                         : find_module([&](const loaded_module& each) { return each.id() == code.module; });
  if (!found || !found->where.has_code_at(code.offset)) {
    throw failure(CORBEL_BAD_ARGUMENT,
                  "a function came from a library that its target has not loaded. Load the same build of the library "
                  "on every locale first.");
  }
  return reinterpret_cast<void*>(found->where.base + code.offset);
}

build_ids this_build() noexcept { return {lasting_modules()[0].id, lasting_modules()[1].id}; }

}  // namespace corbel::rt::comm

namespace rt = corbel::rt;

corbel_status corbel_code_of(corbel_any_fn function, corbel_code* code) noexcept {
  if (code == nullptr) return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_code_of: `code` is null");
  return rt::guarded([&] {
    const rt::comm::code_ref found = rt::comm::to_code(reinterpret_cast<const void*>(function));
    *code = {found.module, found.offset};
    return CORBEL_OK;
  });
}

corbel_status corbel_code_resolve(corbel_code code, corbel_any_fn* function) noexcept {
  if (function == nullptr) return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_code_resolve: `function` is null");
  return rt::guarded([&] {
    *function = reinterpret_cast<corbel_any_fn>(rt::comm::from_code({code.opaque_module, code.opaque_offset}));
    return CORBEL_OK;
  });
}
