// Reads rule files. docs/lint.md has the format.
#include "cli/lint/rule.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "cli/lint/words.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::lint {
namespace {

constexpr std::string_view rule_version = "1";

// Removes the first word of the command, and returns it.
std::string take_word(statement& command) {
  const std::size_t end = std::min(command.text.find_first_of(" \t"), command.text.size());
  const std::size_t next = std::min(command.text.find_first_not_of(" \t", end), command.text.size());
  std::string word = command.text.substr(0, end);
  command.text.erase(0, next);
  for (std::size_t& at : command.breaks) at -= std::min(at, next);
  return word;
}

bool is_matcher_name(std::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char each) { return std::isalnum(each) != 0; });
}

rule_step definition_of(statement command) {
  std::string name = take_word(command);
  if (!is_matcher_name(name) || command.text.empty()) {
    reject(command.file, command.line, "`let` takes a name of letters and digits alone, and then a matcher");
  }
  return {std::move(name), std::move(command), std::nullopt};
}

class rule_reader {
 public:
  explicit rule_reader(const std::filesystem::path& file) {
    read_.name = next_.rule = file.stem();
    const auto fits = [](unsigned char each) { return std::isalnum(each) != 0 || each == '-' || each == '_'; };
    if (!std::ranges::all_of(read_.name, fits)) {
      reject(file, 0, "a rule is named after its file, which may have only letters, digits, - and _");
    }
    for (statement& each : read_query_file(file)) each.is_comment ? take_comment(each) : take_command(std::move(each));
    if (!has_match_) reject(file, 0, "this rule has no `match`");
  }

  rule take() { return std::move(read_); }

 private:
  void take_comment(const statement& comment) {
    if (continued_ != nullptr && comment.line == last_line_ + 1 && comment.text.starts_with("  ")) {
      continued_->append(" ").append(rt::trimmed(comment.text));
      last_line_ = comment.line;
      return;
    }
    continued_ = nullptr;
    last_line_ = comment.line;
    const std::size_t colon = comment.text.find(':');
    if (colon == std::string::npos) return;
    const std::string_view typed = rt::trimmed(std::string_view(comment.text).substr(0, colon));
    const std::string key = rt::lower_case(typed);
    const std::string value(rt::trimmed(std::string_view(comment.text).substr(colon + 1)));
    if (key == "summary" || key == "message" || key == "remedy") {
      continued_ = &(key == "summary" ? read_.summary : (key == "message" ? next_.message : next_.remedy));
      *continued_ = value;
    } else if (key.starts_with("note ") && rt::trimmed(typed.substr(5)).find(' ') == std::string_view::npos) {
      continued_ = &next_.notes[std::string(rt::trimmed(typed.substr(5)))];
      *continued_ = value;
    } else if (key == "within" || key == "reached-from" || key == "reached from" || key == "reached_from") {
      if (!is_matcher_name(value)) reject(comment.file, comment.line, "this takes one name, such as kernel or task");
      next_.context = value == "anywhere" ? "" : value;
      next_.follows_calls = key != "within";
    } else if (key == "level") {
      const std::string level = rt::lower_case(value);
      if (level != "warning" && level != "note") reject(comment.file, comment.line, "the level is warning or note");
      next_.is_note = level == "note";
    } else if (key == "version" && value != rule_version) {
      reject(comment.file, comment.line, fmt::format("this Corbel reads rules of version {}", rule_version));
    }
  }

  void take_command(statement command) {
    const std::string verb = take_word(command);
    if (verb == "let" || verb == "l") {
      read_.steps.push_back(definition_of(std::move(command)));
    } else if (verb == "match" || verb == "m") {
      take_match(std::move(command));
    } else if (verb == "set" && take_word(command) == "traversal") {
      next_.skips_implicit_code = command.text == "IgnoreUnlessSpelledInSource";
      if (!next_.skips_implicit_code && command.text != "AsIs") {
        reject(command.file, command.line, "the traversal is AsIs or IgnoreUnlessSpelledInSource");
      }
    } else if (verb != "set" && verb != "enable" && verb != "disable") {
      // Those three only choose what clang-query prints.
      reject(command.file, command.line,
             fmt::format("a rule has `let` and `match` commands and # comments, and no `{}`", rt::printable(verb)));
    }
  }

  void take_match(statement command) {
    const auto refuse = [&](std::string_view why) { reject(command.file, command.line, why); };
    if (command.text.empty()) refuse("a matcher must follow `match`, on the same line");
    if (next_.message.empty()) refuse("this `match` needs a comment `# message: ...` above it");
    if (next_.remedy.empty()) refuse("this `match` needs a comment `# remedy: ...` above it");
    if (next_.skips_implicit_code && !next_.context.empty()) {
      refuse("a body's types are known only in the AsIs traversal, so `within` and `reached-from` need that one");
    }
    if (!std::exchange(has_match_, true)) read_.is_note = next_.is_note;
    if (read_.summary.empty()) read_.summary = next_.message;
    read_.steps.push_back({"", std::move(command), next_});
  }

  rule read_;
  check next_;
  bool has_match_ = false;
  std::string* continued_ = nullptr;  // the text that an indented comment on the line after `last_line_` adds to
  int last_line_ = 0;
};

std::set<std::filesystem::path> rule_files_in(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> files;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
    // Editors and archivers leave hidden files beside the real ones.
    const bool is_hidden = entry.path().filename().string().starts_with('.');
    if (!is_hidden && rt::lower_case(entry.path().extension().string()) == ".query") files.insert(entry.path());
  }
  if (unreadable) reject(folder, 0, "cannot read this folder of rules: " + unreadable.message());
  if (files.empty()) reject(folder, 0, "this folder of rules has no file named *.query");
  return files;
}

}  // namespace

std::vector<rule_step> read_definitions(const std::filesystem::path& file) {
  std::vector<rule_step> all;
  for (statement& each : read_query_file(file)) {
    if (each.is_comment) continue;
    if (take_word(each) != "let") reject(file, each.line, "this file may have only `let` commands");
    all.push_back(definition_of(std::move(each)));
  }
  return all;
}

std::vector<rule> read_rules(const std::filesystem::path& built_in, const config& project) {
  std::map<std::string, std::filesystem::path> files;
  for (const std::filesystem::path& file : rule_files_in(built_in)) files[file.stem()] = file;
  for (const std::filesystem::path& folder : project.rule_folders) {
    for (const std::filesystem::path& file : rule_files_in(folder)) {
      std::filesystem::path& chosen = files[file.stem()];
      if (!chosen.empty() && chosen != file && chosen.parent_path() != built_in) {
        reject(file, 0, rt::printable(short_name(chosen)) + " has the same name\n  Rename one of them.");
      }
      chosen = file;
    }
  }
  for (const std::string& name : project.disabled) {
    if (!files.contains(name)) {
      std::vector<std::string_view> known(files.size());
      std::ranges::transform(files, known.begin(), [](const auto& each) { return std::string_view(each.first); });
      reject(project.file, 0,
             fmt::format("there is no rule \"{}\" to disable{}", rt::printable(name), rt::did_you_mean(name, known)));
    }
  }
  std::vector<rule> rules;
  for (const auto& [name, file] : files) {
    if (std::ranges::count(project.disabled, name) == 0) rules.push_back(rule_reader(file).take());
  }
  return rules;
}

}  // namespace corbel::cli::lint
