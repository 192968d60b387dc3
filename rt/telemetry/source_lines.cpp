// Only a module's own line table is read. libdw's search for separate files may ask a server, which a job must not.
#include "rt/telemetry/source_lines.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>

#include <cerrno>
#include <map>
#include <mutex>
#include <string_view>

#include "rt/base/file.hpp"
#include "rt/telemetry/dwarf_library.hpp"

namespace corbel::rt::telemetry {
namespace {

struct looked_up_place {
  std::uintptr_t address;
  std::uintptr_t offset = 0;   // the address that the module's file has for it
  const char* path = nullptr;  // empty for the executable
};

int find_module(dl_phdr_info* loaded, std::size_t /*size*/, void* wanted) noexcept {
  looked_up_place& place = *static_cast<looked_up_place*>(wanted);
  place.offset = place.address - loaded->dlpi_addr;
  for (int index = 0; index < loaded->dlpi_phnum; ++index) {
    const ElfW(Phdr)& part = loaded->dlpi_phdr[index];
    if (part.p_type != PT_LOAD || place.offset - part.p_vaddr >= part.p_memsz) continue;
    place.path = loaded->dlpi_name;
    return 1;
  }
  return 0;
}

class line_reader {
 public:
  std::optional<source_line> read(const std::string& path, std::uintptr_t offset) {
    if (!dw_.is_loaded()) return std::nullopt;
    const std::lock_guard hold(mutex_);
    Dwarf* const tables = open(path);
    Dwarf_Die unit{};
    if (tables == nullptr || !dw_.find_unit(tables, offset, unit)) return std::nullopt;
    Dwarf_Line* const row = dw_.getsrc_die(&unit, offset);
    int line = 0;
    const char* const file = row != nullptr ? dw_.linesrc(row, nullptr, nullptr) : nullptr;
    if (file == nullptr || dw_.lineno(row, &line) != 0 || line <= 0) return std::nullopt;
    return source_line{std::string(dw_.as_compiled(unit, file)), static_cast<std::uint32_t>(line)};
  }

 private:
  struct opened {
    unique_fd file;
    Dwarf* tables = nullptr;
  };

  Dwarf* open(const std::string& path) {
    const auto [found, is_new] = modules_.try_emplace(path);
    opened& each = found->second;
    if (!is_new) return each.tables;
    each.file.reset(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (each.file) each.tables = dw_.begin(each.file.get(), DWARF_C_READ);
    if (each.tables == nullptr) each.file.reset();
    return each.tables;
  }

  dwarf_library dw_;
  std::mutex mutex_;
  std::map<std::string, opened> modules_;
};

}  // namespace

std::optional<source_line> source_line_at(std::uintptr_t address) {
  looked_up_place place{address};
  if (::dl_iterate_phdr(find_module, &place) == 0) return std::nullopt;
  const bool is_executable = *place.path == '\0';
  // Never destroyed: other threads may ask while the process exits.
  static line_reader& reader = *new line_reader;
  if (auto found = reader.read(is_executable ? "/proc/self/exe" : place.path, place.offset)) return found;
  const std::string_view path = is_executable ? program_invocation_short_name : place.path;
  return source_line{fmt::format("{}+{:#x}", path.substr(path.rfind('/') + 1), place.offset)};
}

}  // namespace corbel::rt::telemetry
