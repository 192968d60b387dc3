// Copies a page out of its file: the header first, then as much of the log as the header said was whole.
#include "rt/telemetry/page_reader.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/page_format.hpp"
#include "rt/telemetry/run_dir.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr std::uint64_t max_page_bytes = std::uint64_t{1} << 30U;

// Reads on until `page` has `bytes`.
void extend(std::string& page, const live_page& from, std::uint64_t bytes) {
  if (bytes > max_page_bytes) throw failure(CORBEL_BAD_ARGUMENT, "the page is too large");
  const std::size_t had = page.size();
  struct stat found{};
  if (::fstat(from.file.get(), &found) == 0 && bytes <= static_cast<std::uint64_t>(found.st_size)) {
    page.resize(bytes);
    if (read_exactly(from.file.get(), page.data() + had, bytes - had)) return;
  }
  throw failure(CORBEL_BAD_ARGUMENT, "the page is cut short");
}

}  // namespace

std::optional<page_summary> read_summary(const std::string& path) {
  const std::optional<live_page> source = open_live_page(path);
  if (!source) return std::nullopt;
  std::string page;
  extend(page, *source, sizeof(format::header));
  page_summary summary = parse_summary(page);
  if (summary.ended) return std::nullopt;
  return summary;
}

std::optional<report> read_page(const std::string& path) {
  const std::optional<live_page> source = open_live_page(path);
  if (!source) return std::nullopt;
  std::string page;
  extend(page, *source, sizeof(format::header));
  const page_summary summary = parse_summary(page);
  if (summary.ended) return std::nullopt;
  extend(page, *source, summary.used);
  return parse_page(page, resident_bytes(source->owner));
}

std::uint64_t resident_bytes(pid_t process) {
  // "SIZE RESIDENT ...", in pages.
  const std::string fields = read_file(fmt::format("/proc/{}/statm", process)).value_or("");
  const std::string_view rest = std::string_view(fields).substr(fields.find(' ') + 1);
  return parse_count(rest.substr(0, rest.find(' '))).value_or(0) * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

}  // namespace corbel::rt::telemetry
