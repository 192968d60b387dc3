// Findings for a person, as a compiler prints them, and for a program, as SARIF 2.1.0.
#pragma once

#include <cstddef>
#include <filesystem>
#include <set>
#include <span>
#include <string>

#include "cli/lint/findings.hpp"

namespace corbel::cli::lint {

struct results {
  std::vector<rule> rules;
  std::vector<finding> findings;
  std::size_t files = 0;
  std::vector<unchecked_file> unchecked;
  // The files that were skipped.
  std::set<std::filesystem::path> excluded;
  std::set<std::filesystem::path> not_cpp;
  std::set<std::filesystem::path> without_command;

  // Those that no NOLINT excuses.
  [[nodiscard]] std::size_t warnings() const;
};

std::string findings_text(const results& of, source_files& sources, bool colour);

// One line, such as "2 warnings and 1 note in 12 files; 3 marked NOLINT".
std::string summary_text(const results& of);

// A line for each, with its name and summary.
std::string rules_text(std::span<const rule> rules);

std::string sarif_text(const results& of, source_files& sources);

}  // namespace corbel::cli::lint
