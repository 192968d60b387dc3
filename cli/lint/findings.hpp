// What the rules found, each once, and the files that could not be checked.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "cli/lint/matches.hpp"
#include "cli/lint/rule.hpp"
#include "cli/lint/source.hpp"

namespace corbel::cli::lint {

struct related_place {
  source_range where;
  std::string text;
};

struct finding {
  std::string rule;
  bool is_note = false;
  bool is_excused = false;  // by a NOLINT
  source_range where;
  std::string text;  // the message and the remedy
  std::vector<related_place> related;
};

struct unchecked_file {
  std::filesystem::path file;
  std::string why;  // fit for a terminal
};

// A header's fault is found from each file that includes it, and a template's in each instance.
class finding_set {
 public:
  explicit finding_set(source_files& sources) : sources_(sources) {}

  void add(const match& found, const std::vector<check>& checks, const config& project);

  // By file, line, column and rule, whatever the order in which they were added.
  [[nodiscard]] std::vector<finding> in_order() const;

 private:
  source_files& sources_;
  std::map<std::tuple<std::filesystem::path, int, int, std::string>, finding> by_place_;
};

}  // namespace corbel::cli::lint
