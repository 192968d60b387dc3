// A module is described from its ELF header in memory. dl_iterate_phdr is avoided: its lock may be held for ever in the
// child of a fork.
#include "rt/telemetry/stack/modules.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>

namespace corbel::rt::telemetry {
namespace {

struct loaded_module {
  const ElfW(Ehdr) * header = nullptr;
  const link_map* record = nullptr;

  [[nodiscard]] std::span<const ElfW(Phdr)> parts() const noexcept {
    return {reinterpret_cast<const ElfW(Phdr)*>(reinterpret_cast<const char*>(header) + header->e_phoff),
            header->e_phnum};
  }
};

loaded_module ask_loader(std::uintptr_t address) noexcept {
#if defined(DLFO_STRUCT_HAS_EH_DBASE)
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return {};
  // An executable with gaps between its segments is reported one segment at a time.
  const auto* const header = static_cast<const ElfW(Ehdr)*>(found.dlfo_map_start);
  if (std::equal(header->e_ident, header->e_ident + SELFMAG, ELFMAG)) return {header, found.dlfo_link_map};
#endif
  Dl_info symbol;
  void* record = nullptr;
  if (::dladdr1(reinterpret_cast<void*>(address), &symbol, &record, RTLD_DL_LINKMAP) == 0) return {};
  return {static_cast<const ElfW(Ehdr)*>(symbol.dli_fbase), static_cast<const link_map*>(record)};
}

void read_build_id(const loaded_module& from, module_file& into) noexcept {
  for (const ElfW(Phdr) & part : from.parts()) {
    if (part.p_type != PT_NOTE || part.p_align > 4) continue;
    const std::uintptr_t end = from.record->l_addr + part.p_vaddr + part.p_memsz;
    for (std::uintptr_t at = end - part.p_memsz; at + sizeof(ElfW(Nhdr)) <= end;) {
      const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(at);
      const std::uintptr_t contents = at + sizeof note + ((note.n_namesz + 3U) & ~3U);
      at = contents + ((note.n_descsz + 3U) & ~3U);
      if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof ELF_NOTE_GNU || at > end) continue;
      std::copy_n(reinterpret_cast<const std::uint8_t*>(contents),
                  std::min<std::size_t>(note.n_descsz, into.build_id.size()), into.build_id.data());
    }
  }
}

void read_path(const char* name, module_file& into) noexcept {
  const int saved = errno;
  const std::size_t room = into.path.size() - 1;
  std::size_t length = 0;
  if (*name == '\0') {
    // The first is gone once the main thread has ended. Under qemu-user the second is the emulator.
    for (const char* const link : {"/proc/self/exe", "/proc/thread-self/exe"}) {
      if (::syscall(SYS_readlinkat, AT_FDCWD, link, into.path.data(), room) > 0) break;
    }
  } else if (*name != '/' && std::char_traits<char>::find(name, std::char_traits<char>::length(name), '/') != nullptr) {
    // The program may change its directory. The count includes a zero byte.
    length = static_cast<std::size_t>(std::max(::syscall(SYS_getcwd, into.path.data(), room), 0L));
    if (length != 0) into.path[length - 1] = '/';
  }
  while (*name != '\0' && length < room) into.path[length++] = *name++;
  errno = saved;
}

// By volatile bytes: ThreadSanitizer sees a call of memcpy or memcmp, but not the lock that orders them.
bool is_same(const module_file& one, const module_file& other) noexcept {
  const auto* const first = reinterpret_cast<const volatile char*>(&one);
  return std::equal(first, first + sizeof one, reinterpret_cast<const char*>(&other),
                    [](char a, char b) { return a == b; });
}

void copy_file(const module_file& from, module_file& to) noexcept {
  auto* const target = reinterpret_cast<volatile char*>(&to);
  for (std::size_t at = 0; at < sizeof to; ++at) target[at] = reinterpret_cast<const char*>(&from)[at];
}

}  // namespace

code_place module_list::place_of(std::uintptr_t address) noexcept {
  for (std::uint32_t index = 0, count = size(); index < count; ++index) {
    const image& each = images_[index];
    const std::uintptr_t bytes = each.bytes.load(std::memory_order_acquire);
    if (address - 1 - each.start.load(std::memory_order_relaxed) < bytes) {
      return {index, address - each.bias.load(std::memory_order_relaxed)};
    }
  }
  return add_module_at(address);
}

code_place module_list::add_module_at(std::uintptr_t address) noexcept {
  const code_place nowhere{code_place::in_no_module, address};
  const loaded_module found = ask_loader(address - 1);
  if (found.header == nullptr) return nowhere;
  module_file file{};
  read_build_id(found, file);
  read_path(found.record->l_name, file);
  const std::uintptr_t bias = found.record->l_addr;
  const auto start = reinterpret_cast<std::uintptr_t>(found.header);
  std::uintptr_t end = start;
  for (const ElfW(Phdr) & part : found.parts()) {
    if (part.p_type == PT_LOAD) end = std::max(end, bias + part.p_vaddr + part.p_memsz);
  }

  const fork_safe_lock::holder held(lock_);
  const std::uint32_t index = held ? find_or_add(file) : code_place::in_no_module;
  if (index == code_place::in_no_module) return nowhere;
  // A module that is loaded twice at once keeps the first place, and the other is looked up each time.
  if (image& own = images_[index]; own.bytes.load(std::memory_order_relaxed) == 0) {
    own.start.store(start, std::memory_order_relaxed);
    own.bias.store(bias, std::memory_order_relaxed);
    own.link_map.store(found.record, std::memory_order_relaxed);
    own.bytes.store(end - start, std::memory_order_release);
    finds_.fetch_add(1, std::memory_order_relaxed);
  }
  if (bias == _r_debug.r_ldbase) {
    loader_start_.store(start, std::memory_order_relaxed);
    loader_bytes_.store(end - start, std::memory_order_relaxed);
  }
  return {index, address - bias};
}

std::uint32_t module_list::find_or_add(const module_file& file) noexcept {
  const std::uint32_t count = size();
  for (std::uint32_t index = 0; index < count; ++index) {
    if (is_same(files_[index], file)) return index;
  }
  if (files_ == nullptr) files_ = static_cast<module_file*>(map_pages(most_modules * sizeof(module_file)));
  if (images_ == nullptr) images_ = static_cast<image*>(map_pages(most_modules * sizeof(image)));
  if (files_ == nullptr || images_ == nullptr || count == most_modules) return code_place::in_no_module;
  copy_file(file, files_[count]);
  count_.store(count + 1, std::memory_order_release);
  return count;
}

std::uint32_t module_list::adopt(const module_file& file) noexcept {
  const fork_safe_lock::holder held(lock_);
  return held ? find_or_add(file) : code_place::in_no_module;
}

// Relaxed, here and below: the loader's own lock orders an unloading before the next module's code can run.
bool module_list::note_unloading(const void* link_map) noexcept {
  for (image& each : std::span(images_, size())) {
    if (each.link_map.load(std::memory_order_relaxed) != link_map) continue;
    each.link_map.store(nullptr, std::memory_order_relaxed);
    each.bytes.store(0, std::memory_order_relaxed);
    return true;
  }
  return false;
}

void module_list::forget_addresses() noexcept {
  for (image& each : std::span(images_, size())) each.bytes.store(0, std::memory_order_relaxed);
}

}  // namespace corbel::rt::telemetry
