// A free name is claimed by making the file, since two commands may end at the same moment.
#include "cli/watch/profile/destination.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"
#include "rt/profile/profile_file.hpp"

namespace corbel::cli {
namespace {

std::string claim_profile_name(const std::string& stem) {
  for (int number = 1;; ++number) {
    std::string path = fmt::format("{}{}.profile.json", stem, number == 1 ? "" : fmt::format("-{}", number));
    if (rt::unique_fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))) return path;
    if (errno != EEXIST) rt::throw_errno("cannot write " + path);
  }
}

std::string save_under_free_name(const rt::profile::profile& taken, const std::string& stem) {
  std::string path = claim_profile_name(stem);
  try {
    rt::profile::save(taken, path);
  } catch (const rt::failure&) {
    ::unlink(path.c_str());
    throw;
  }
  return path;
}

// In a folder that only the user can read, since a profile has source lines in it.
std::string rescue_profile(const rt::profile::profile& taken, const std::string& stem) {
  const char* const given = std::getenv("TMPDIR");
  std::string folder = fmt::format("{}/corbel-profile-XXXXXX", given != nullptr && *given != '\0' ? given : "/tmp");
  try {
    if (::mkdtemp(folder.data()) == nullptr) rt::throw_errno("cannot make " + folder);
    return fmt::format("The profile is in {} instead.",
                       rt::printable(save_under_free_name(taken, folder + "/" + stem)));
  } catch (const rt::failure& problem) {
    ::rmdir(folder.c_str());
    return fmt::format("The profile is lost: {}", problem.what());
  }
}

}  // namespace

std::string profile_stem(const agent::job& about) {
  constexpr std::size_t most_of_a_name = 64;
  constexpr std::size_t id_shown = 8;
  std::string program = about.command.substr(0, about.command.find(' '));
  program = program.substr(program.rfind('/') + 1, most_of_a_name);
  std::string stem = (program.empty() ? "job" : program) + "-" + about.id.substr(0, id_shown);
  // Both come from the job. The name must neither lead elsewhere nor need quotes.
  std::ranges::replace_if(stem, [](unsigned char each) { return std::isalnum(each) == 0 && each != '-'; }, '_');
  if (stem.front() == '-') stem.front() = '_';
  return stem;
}

void check_profile_destination(const std::optional<std::string>& chosen) {
  if (chosen && chosen->empty()) throw rt::failure(CORBEL_BAD_ARGUMENT, "--output is empty");
  if (chosen) return rt::check_replaceable(*chosen);
  if (::access(".", W_OK) != 0) {
    throw rt::failure(CORBEL_SYSTEM_ERROR, "cannot write to the current directory\n  Name a file with --output.");
  }
}

bool is_standard_output(const std::string& path) noexcept {
  struct stat named{};
  struct stat output{};
  return ::stat(path.c_str(), &named) == 0 && ::fstat(STDOUT_FILENO, &output) == 0 && named.st_dev == output.st_dev &&
         named.st_ino == output.st_ino;
}

std::string save_taken_profile(const rt::profile::profile& taken, const std::optional<std::string>& chosen,
                               const std::string& stem) {
  try {
    if (!chosen) return save_under_free_name(taken, stem);
    rt::profile::save(taken, *chosen);
    return *chosen;
  } catch (const rt::failure& problem) {
    throw rt::failure(CORBEL_SYSTEM_ERROR, fmt::format("{}\n  {}", problem.what(), rescue_profile(taken, stem)));
  }
}

}  // namespace corbel::cli
