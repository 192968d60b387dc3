// Each `match` of clang-query walks the whole tree, the standard library's part too. So a rule's matches become
// definitions, and one `match` tries them all beneath the top-level declarations of the program's own files.
#include "cli/lint/script.hpp"

#include <fmt/core.h>

#include <array>

namespace corbel::cli::lint {
namespace {

constexpr const char* never = "unless(anything())";

std::string any_function_of(std::span<const std::string> names) {
  std::string list;
  for (const std::string& name : names) list += fmt::format("{}\"{}\"", list.empty() ? "" : ", ", name);
  return fmt::format("functionDecl({})", names.empty() ? never : "hasAnyName(" + list + ")");
}

// The alternatives of one traversal mode, each after a comma.
struct alternatives {
  std::string calls;
  std::string beneath;
  std::string top_level;
};

class composer {
 public:
  composer(const std::filesystem::path& queries, const config& project)
      : project_(project),
        vocabulary_(read_definitions(queries / "vocabulary.query")),
        search_(read_definitions(queries / "search.query")) {}

  script compose(std::span<const rule> rules) {
    // The vocabulary comes again after each rule, which may have given one of its names another meaning.
    add_vocabulary();
    if (rules.empty()) return std::move(made_);
    for (const rule& each : rules) {
      add_rule(each);
      add_vocabulary();
    }
    std::array<alternatives, 2> modes;
    for (std::size_t number = 0; number < made_.checks.size(); ++number) {
      add_search(number, modes.at(made_.checks[number].skips_implicit_code ? 1 : 0));
    }
    for (const std::vector<std::string>* names : {&project_.loops, &project_.gpu_loops}) {
      for (const std::string& name : *names) {
        modes[0].calls +=
            fmt::format(R"(, callExpr(callee(functionDecl(hasName("{0}")))).bind("{1}{0}"))", name, loop_mark);
      }
    }
    add("set bind-root ", "false", {});
    add_match(modes[0]);
    add("set traversal ", "IgnoreUnlessSpelledInSource", {});
    add_match(modes[1]);
    return std::move(made_);
  }

 private:
  void add(std::string head, std::string text, const statement& blamed) {
    made_.commands.push_back({std::move(head), {false, std::move(text), blamed.file, blamed.line, {}}});
  }
  void define(std::string_view name, std::string matcher, const statement& blamed) {
    add(fmt::format("let {} ", name), std::move(matcher), blamed);
  }
  void define(std::string_view name, const statement& matcher) {
    made_.commands.push_back({fmt::format("let {} ", name), matcher});
  }

  void add_vocabulary() {
    const statement of_config{false, "", project_.file, 0, {}};
    define("configuredLoop", any_function_of(project_.loops), of_config);
    define("configuredGpuLoop", any_function_of(project_.gpu_loops), of_config);
    for (const rule_step& each : vocabulary_) define(each.name, each.matcher);
  }

  void add_rule(const rule& added) {
    for (const rule_step& step : added.steps) {
      if (!step.finds) {
        define(step.name, step.matcher);
        continue;
      }
      const std::size_t number = made_.checks.size();
      made_.checks.push_back(*step.finds);
      origins_.push_back(step.matcher);
      define("corbelMatcher", step.matcher);
      define(fmt::format("corbelCheck{}", number), fmt::format("corbelMatcher.bind(\"{}{}\")", check_mark, number),
             step.matcher);
      if (!step.finds->context.empty()) {
        define(fmt::format("corbelContext{}", number), fmt::format("callExpr({})", step.finds->context), step.matcher);
      }
    }
  }

  void add_search(std::size_t number, alternatives& into) {
    const check& sought = made_.checks[number];
    const statement& origin = origins_[number];
    const std::string name = fmt::format("corbelSearch{}", number);
    if (sought.context.empty()) {
      define(name, fmt::format("decl(forEachDescendant(corbelCheck{}))", number), origin);
      into.beneath += ", " + name;
      into.top_level += fmt::format(
          ", allOf(forEach(corbelCheck{0}), forEach(decl(ownCode, equalsBoundNode(\"{1}{0}\"))))", number, check_mark);
      return;
    }
    define("sought", fmt::format("corbelCheck{}", number), origin);
    define("context", fmt::format("corbelContext{}", number), origin);
    define("followsCalls", fmt::format("functionDecl({})", sought.follows_calls ? "" : never), origin);
    for (const rule_step& each : search_) define(each.name, each.matcher.text, origin);
    define(name, "search", origin);
    into.calls += ", " + name;
  }

  // eachOf takes two matchers or more.
  void add_match(const alternatives& of) {
    if (of.calls.empty() && of.beneath.empty()) return;
    const std::string in_calls =
        of.calls.empty() ? never : fmt::format("forEachDescendant(callExpr(eachOf({}{})))", never, of.calls);
    add("match ",
        fmt::format("translationUnitDecl(eachOf({0}, forEach(decl(ownCode, eachOf({0}, {1}{2}))){3}))", never, in_calls,
                    of.beneath, of.top_level),
        {});
    ++made_.matches;
  }

  const config& project_;
  std::vector<rule_step> vocabulary_;
  std::vector<rule_step> search_;
  script made_;
  std::vector<statement> origins_;  // of each check
};

}  // namespace

std::string script::text(std::size_t count) const {
  std::string all;
  for (std::size_t at = 0; at < commands.size() && at < count; ++at) {
    all.append(commands[at].head).append(commands[at].rest.text) += '\n';
  }
  return all;
}

script compose(const std::filesystem::path& queries, const config& project, std::span<const rule> rules) {
  return composer(queries, project).compose(rules);
}

}  // namespace corbel::cli::lint
