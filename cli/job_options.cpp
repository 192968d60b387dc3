// From the words of a command line to checked options.
#include "cli/job_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli {
namespace {

bool takes_next_word(const std::string& word) {
  return word == "-n" || std::ranges::any_of(rt::option_specs(), [&](const rt::option_spec& spec) {
           return spec.value_name != nullptr && word == std::string("--") + spec.name;
         });
}

}  // namespace

job_options resolve(const job_arguments& typed) {
  const std::uint64_t locales = rt::parse_count(typed.locales).value_or(0);
  if (locales < 1 || locales > rt::max_locales) {
    throw usage_error(fmt::format("-n cannot be \"{}\": expected a whole number from 1 to {}{}",
                                  rt::printable(typed.locales), rt::max_locales,
                                  typed.locales == "p" ? "\n  Did you mean -n, in place of -np?" : ""));
  }
  job_options job;
  job.locales = static_cast<int>(locales);
  job.flags = typed.settings;
  try {
    job.in_force = rt::resolve_options({}, job.flags);
  } catch (const rt::failure& problem) {
    throw usage_error(problem.what());
  }
  // These would otherwise mean something else in each process: another directory, another random seed.
  const auto settle = [&](const char* name, const std::vector<std::string>& values) {
    if (std::erase_if(job.flags, [&](const rt::setting& flag) { return flag.name == name; }) == 0) return;
    for (const std::string& value : values) job.flags.push_back({name, value});
  };
  settle("report", job.in_force.reports);
  settle("suppressions", job.in_force.suppressions);
  settle("baseline", {job.in_force.baseline});
  if (!job.in_force.jit.compiler.empty()) settle("jit-compiler", {job.in_force.jit.compiler});
  if (!job.in_force.jit.cache.empty()) settle("jit-cache", {job.in_force.jit.cache});
  if (job.in_force.shuffle) settle("shuffle", {std::to_string(*job.in_force.shuffle)});
  return job;
}

std::size_t count_option_words(std::span<const std::string> words) {
  std::size_t count = 0;
  while (count < words.size() && words[count].starts_with('-') && words[count] != "--") {
    count += takes_next_word(words[count]) ? 2U : 1U;
  }
  return std::min(count, words.size());
}

}  // namespace corbel::cli
