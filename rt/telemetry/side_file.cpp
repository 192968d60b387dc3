// The draft has a name by which the tidying of the run directory knows it, should its writer be killed.
#include "rt/telemetry/side_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>

#include "rt/base/file.hpp"
#include "rt/telemetry/run_dir.hpp"

namespace corbel::rt::telemetry {

bool store_side_file(const std::string& path, std::initializer_list<std::string_view> pieces) {
  const std::string draft = path + std::string(draft_suffix);
  ::unlink(draft.c_str());
  unique_fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  // If the program has closed a standard stream, its output must not land here.
  if (file && file.get() <= STDERR_FILENO) file.reset(::fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  std::size_t bytes = 0;
  for (const std::string_view each : pieces) bytes += each.size();
  const auto write_piece = [&](std::string_view each) { return write_all(file.get(), each); };
  if (file && bytes <= file_size_limit() && std::ranges::all_of(pieces, write_piece) &&
      ::rename(draft.c_str(), path.c_str()) == 0) {
    return true;
  }
  ::unlink(draft.c_str());
  return false;
}

}  // namespace corbel::rt::telemetry
