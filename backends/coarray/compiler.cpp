// GCC leaves a line such as "GCC: (Debian 12.2.0-14) 12.2.0" in the .comment section of each object.
#include "backends/coarray/compiler.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>

#include "backends/coarray/statement.hpp"

namespace corbel::caf {
namespace {

constexpr int oldest_version = 12;
constexpr int newest_version = 16;
constexpr const char* version_variable = "CORBEL_GFORTRAN_VERSION";

int found_version = 0;

template <class T>
bool read_at(int file, std::uint64_t offset, T* into, std::size_t bytes = sizeof(T)) noexcept {
  return ::pread(file, into, bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes);
}

std::string comment_section(int file) {
  constexpr char wanted[] = ".comment";
  constexpr std::size_t most_bytes = 65536;
  Elf64_Ehdr header{};
  Elf64_Shdr names{};
  if (!read_at(file, 0, &header) || !read_at(file, header.e_shoff + header.e_shstrndx * sizeof names, &names))
    return {};
  // It follows the sections that are loaded.
  for (std::size_t index = header.e_shnum; index-- > 0;) {
    Elf64_Shdr section{};
    char name[sizeof wanted];
    if (!read_at(file, header.e_shoff + index * sizeof section, &section)) break;
    if (!read_at(file, names.sh_offset + section.sh_name, &name) || std::memcmp(name, wanted, sizeof name) != 0)
      continue;
    std::string text(std::min<std::size_t>(section.sh_size, most_bytes), '\0');
    return read_at(file, section.sh_offset, text.data(), text.size()) ? text : "";
  }
  return {};
}

std::string comment_of_module(const void* code) {
  Dl_info ignored{};
  link_map* module = nullptr;
  if (::dladdr1(code, &ignored, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP) == 0) return {};
  const int file = ::open(*module->l_name != '\0' ? module->l_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::string text = comment_section(file);
  ::close(file);
  return text;
}

// Start-up code and C objects may be from other versions, which are often old ones.
int version_in(const std::string& comment) {
  int newest = 0;
  int oldest_supported = 0;
  for (const char* line = comment.c_str(); line < comment.c_str() + comment.size(); line += std::strlen(line) + 1) {
    const char* const vendor_end = std::strstr(line, ") ");
    if (std::strncmp(line, "GCC: (", 6) != 0 || vendor_end == nullptr) continue;
    const auto major = static_cast<int>(std::strtol(vendor_end + 2, nullptr, 10));
    newest = std::max(newest, major);
    if (major >= oldest_version && (oldest_supported == 0 || major < oldest_supported)) oldest_supported = major;
  }
  const bool is_mixed = newest == 16 && oldest_supported < 16;
  return is_mixed ? 0 : newest;
}

}  // namespace

void identify_compiler(const void* code) {
  if (const char* const given = std::getenv(version_variable); given != nullptr && *given != '\0') {
    char* end = nullptr;
    const long major = std::strtol(given, &end, 10);
    if (*end != '\0' || major < oldest_version || major > newest_version) {
      refuse("%s must be from %d to %d, not \"%s\"", version_variable, oldest_version, newest_version, given);
    }
    found_version = static_cast<int>(major);
    return;
  }
  found_version = version_in(comment_of_module(code));
  if (found_version != 0 && (found_version < oldest_version || found_version > newest_version)) {
    refuse(
        "this program was built with GCC %d, and Corbel supports gfortran %d to %d\n"
        "  Rebuild it with one of those. If its Fortran already is, set %s to that version.",
        found_version, oldest_version, newest_version, version_variable);
  }
}

int compiler_version() noexcept { return found_version; }

bool has_calls_of_16() {
  if (found_version == 0) {
    refuse(
        "this call differs between versions of gfortran, and the program does not tell which one built it\n"
        "  Set %s to the major version, such as %d.",
        version_variable, oldest_version);
  }
  return found_version >= 16;
}

}  // namespace corbel::caf
