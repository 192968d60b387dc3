// From the bytes of a file to plain lines.
#include "rt/base/text_file.hpp"

#include <fcntl.h>
#include <iconv.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt {
namespace {

bool is_utf16(std::string_view bytes) { return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"); }

std::string from_utf16(std::string bytes, const std::string& path) {
  std::string text(bytes.size() * 2, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = ::iconv_open("UTF-8", "UTF-16");
  if (reinterpret_cast<std::intptr_t>(converter) == -1) throw_errno("cannot read " + printable(path) + " as UTF-16");
  ::iconv(converter, &from, &unread, &to, &room);
  ::iconv_close(converter);
  if (unread != 0) throw failure(CORBEL_BAD_ARGUMENT, "cannot read " + printable(path) + ": its UTF-16 is broken");
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::string read_text_file(const std::string& path, std::uint64_t most_bytes) {
  const unique_fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_errno("cannot read " + printable(path));
  const auto require_within_limit = [&](std::uint64_t size) {
    if (size <= most_bytes) return;
    throw failure(CORBEL_BAD_ARGUMENT, "cannot read " + printable(path) + ": such a file may have at most " +
                                           format_size(most_bytes) + "\n  Check that it is the right one.");
  };
  // A pipe tells no size, so what arrives is counted too.
  if (struct stat found{}; ::fstat(file.get(), &found) == 0)
    require_within_limit(static_cast<std::uint64_t>(found.st_size));
  std::string bytes;
  std::array<char, 16384> buffer{};
  for (;;) {
    const ssize_t got = ::read(file.get(), buffer.data(), buffer.size());
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw_errno("cannot read " + printable(path));
    const std::string_view part(buffer.data(), static_cast<std::size_t>(got));
    require_within_limit(bytes.size() + part.size());
    bytes += part;
    if (part.empty() || (part.find('\0') != std::string_view::npos && !is_utf16(bytes))) break;
  }
  if (is_utf16(bytes)) bytes = from_utf16(std::move(bytes), path);

  // Files that were joined have a mark at the start of each part.
  constexpr std::string_view mark = "\xef\xbb\xbf";
  std::string text;
  text.reserve(bytes.size());
  for (std::string_view rest = bytes; !rest.empty();) {
    if ((text.empty() || text.back() == '\n') && rest.starts_with(mark)) {
      rest.remove_prefix(mark.size());
      continue;
    }
    text += rest.front() == '\r' ? '\n' : rest.front();
    rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
  }
  return text;
}

}  // namespace corbel::rt
