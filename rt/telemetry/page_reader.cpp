// Copies a page out of its file: the header first, then as much of the log as the header said was whole.
#include "rt/telemetry/page_reader.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr std::uint64_t max_page_bytes = std::uint64_t{1} << 30U;

// Fills `space` from `from` up to `to`.
void read_part(const page_file& page, std::string& space, std::uint64_t from, std::uint64_t to) {
  if (to > max_page_bytes) throw failure(CORBEL_BAD_ARGUMENT, "the page is too large");
  struct stat found{};
  bool is_whole = ::fstat(page.file.get(), &found) == 0 && to <= static_cast<std::uint64_t>(found.st_size);
  if (is_whole && space.size() < to) space.resize(to);
  while (is_whole && from < to) {
    const ssize_t got = ::pread(page.file.get(), &space[from], to - from, static_cast<off_t>(from));
    if (got > 0) from += static_cast<std::uint64_t>(got);
    is_whole = got > 0 || (got < 0 && errno == EINTR);
  }
  if (!is_whole) throw failure(CORBEL_BAD_ARGUMENT, "the page is cut short");
}

}  // namespace

page_summary read_summary(const page_file& page) {
  std::string header;
  read_part(page, header, 0, sizeof(format::header));
  return parse_summary(header);
}

std::string_view read_bytes(const page_file& page, std::string& space) {
  read_part(page, space, 0, sizeof(format::header));
  const std::uint64_t used = parse_summary(space).used;
  read_part(page, space, sizeof(format::header), used);
  return std::string_view(space).substr(0, used);
}

std::optional<report> read_last_page(const std::string& path) {
  const std::optional<page_file> page = open_page_file(path);
  if (!page) return std::nullopt;
  std::string space;
  return parse_page(read_bytes(*page, space), page->is_alive ? resident_bytes(page->owner) : 0);
}

std::uint64_t resident_bytes(pid_t process) {
  // "SIZE RESIDENT ...", in pages.
  const std::string fields = read_file(fmt::format("/proc/{}/statm", process)).value_or("");
  const std::string_view rest = std::string_view(fields).substr(fields.find(' ') + 1);
  return parse_count(rest.substr(0, rest.find(' '))).value_or(0) * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace corbel::rt::telemetry
