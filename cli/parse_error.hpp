// What to tell a user whose command line CLI11 has refused. That library guesses nothing itself.
#pragma once

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli {

inline std::string explain(const CLI::App& app, const CLI::ParseError& problem) {
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const CLI::App& command = chosen.empty() ? app : *chosen.front();
  const std::string name = chosen.empty() ? "corbel" : "corbel " + command.get_name();
  std::vector<std::string_view> flags;
  for (const CLI::Option* const each : command.get_options()) {
    const bool is_hidden = each->get_group().empty();
    if (!is_hidden) flags.insert(flags.end(), each->get_lnames().begin(), each->get_lnames().end());
  }
  for (const std::string& word : command.remaining()) {
    const std::string flag = word.substr(0, word.find('='));
    const std::size_t dashes = flag.find_first_not_of('-');
    if (dashes == 0 || dashes == std::string::npos) continue;
    const bool means_locales = (flag == "--locales" || flag == "--np") && command.get_option_no_throw("-n") != nullptr;
    const std::string guess =
        means_locales ? "\n  Did you mean -n?" : rt::did_you_mean(flag.substr(dashes), flags, "--");
    if (!guess.empty()) return fmt::format("`{}` has no option {}{}", name, rt::printable(flag), guess);
  }
  return fmt::format("{}\n  See `{} --help`.", rt::printable(problem.what()), name);
}

}  // namespace corbel::cli
