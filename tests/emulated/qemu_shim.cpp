// Makes up for what qemu-user does otherwise than a kernel. It cannot start a program for its own processor, unless the
// host has been set up for that. It reports success for advice on memory that it has ignored. It adds a thread. And
// where it feigns larger pages, it leaves the end of the loader's last one half mapped.
//
// Nothing here allocates, since a caller may have forked from a process with threads.
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

// The build gives these paths. clang-tidy reads the file without it.
#if !defined(QEMU)
#define QEMU "qemu-aarch64"
#define SYSROOT "/"
#define SHIM "libqemu_shim.so"
#endif

namespace {

using words = char* const*;
using exec_function = int(const char*, words, words);
using spawn_function = int(pid_t*, const char*, const posix_spawn_file_actions_t*, const posix_spawnattr_t*, words,
                           words);

bool is_emulated(const char* path) {
  Elf64_Ehdr header{};
  const int file = ::open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool is_whole = ::read(file, &header, sizeof header) == sizeof header;
  ::close(file);
  return is_whole && std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_AARCH64;
}

std::size_t count_of(words list) {
  std::size_t count = 0;
  while (list != nullptr && list[count] != nullptr) ++count;
  return count;
}

// Calls start(program, arguments, environment), with qemu for the program if it needs that.
template <class Start>
int through_qemu(const char* path, words arguments, words environment, Start start) {
  const std::size_t given = count_of(arguments);
  const std::size_t variables = count_of(environment);
  auto** const command = static_cast<const char**>(__builtin_alloca((given + (2 * variables) + 9) * sizeof(char*)));
  auto** const kept = static_cast<const char**>(__builtin_alloca((variables + 1) * sizeof(char*)));
  const char** word = command;
  const char** variable = kept;
  constexpr const char* preload = "LD_PRELOAD=" SHIM;
  for (const char* const each : {QEMU, "-L", SYSROOT, "-E", preload, "-0", given != 0 ? arguments[0] : path})
    *word++ = each;
  for (std::size_t index = 0; index < variables; ++index) {
    // The host's loader must not see what is meant for the program's.
    const bool is_for_loader = std::strncmp(environment[index], "LD_", 3) == 0;
    if (is_for_loader) *word++ = "-E";
    *(is_for_loader ? word : variable)++ = environment[index];
  }
  *word++ = path;
  for (std::size_t index = 1; index < given; ++index) *word++ = arguments[index];
  *word = *variable = nullptr;
  if (!is_emulated(path)) return start(path, arguments, const_cast<words>(kept));
  return start(QEMU, const_cast<words>(command), const_cast<words>(kept));
}

template <class Function>
Function* hidden(const char* name) {
  return reinterpret_cast<Function*>(::dlsym(RTLD_NEXT, name));
}

int spawn_by(spawn_function* spawn, pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
             const posix_spawnattr_t* attributes, words arguments, words environment) {
  return through_qemu(path, arguments, environment, [&](const char* program, words command, words kept) {
    return spawn(child, program, actions, attributes, command, kept);
  });
}

// The loader keeps the first thread's storage in the rest of its last page. qemu lets plain accesses to that through,
// but not the instruction with which `memset` clears a line. A copy takes the page's place.
[[gnu::constructor]] void map_loaders_last_page() {
  const auto page = static_cast<std::size_t>(::getpagesize());
  const std::uintptr_t base = ::getauxval(AT_BASE);
  if (page == 4096 || base == 0) return;
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(base);
  const auto* const segments = reinterpret_cast<const Elf64_Phdr*>(base + header.e_phoff);
  std::uintptr_t end = 0;
  for (std::size_t index = 0; index < header.e_phnum; ++index) {
    if (segments[index].p_type == PT_LOAD) end = base + segments[index].p_vaddr + segments[index].p_memsz;
  }
  void* const last = reinterpret_cast<void*>((end - 1) / page * page);
  // Through a pointer, since the loader can look no function up until its data is back.
  const volatile auto map = ::mmap;
  void* const copy = std::memcpy(__builtin_alloca(page), last, page);
  map(last, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  std::memcpy(last, copy, page);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones
extern "C" {

int execve(const char* path, words arguments, words environment) noexcept {
  return through_qemu(path, arguments, environment, hidden<exec_function>("execve"));
}
int execvpe(const char* name, words arguments, words environment) noexcept {
  return through_qemu(name, arguments, environment, hidden<exec_function>("execvpe"));
}
int execv(const char* path, words arguments) noexcept { return execve(path, arguments, environ); }
int execvp(const char* name, words arguments) noexcept { return execvpe(name, arguments, environ); }

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, words arguments, words environment) {
  return spawn_by(hidden<spawn_function>("posix_spawn"), child, path, actions, attributes, arguments, environment);
}
int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, words arguments, words environment) {
  return spawn_by(hidden<spawn_function>("posix_spawnp"), child, name, actions, attributes, arguments, environment);
}

int stat(const char* path, struct stat* found) noexcept {
  const int status = ::fstatat(AT_FDCWD, path, found, 0);
  if (status == 0 && std::strcmp(path, "/proc/self/task") == 0) --found->st_nlink;
  return status;
}

int madvise(void* start, std::size_t bytes, int advice) noexcept {
  constexpr int madv_guard_install = 102;
  if (advice != madv_guard_install && advice != MADV_REMOVE) {
    return static_cast<int>(::syscall(SYS_madvise, start, bytes, advice));
  }
  errno = EINVAL;
  return -1;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
