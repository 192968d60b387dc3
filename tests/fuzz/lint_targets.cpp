// What `corbel lint` reads: rules, a project's files, and what clang-query prints.
#include "cli/lint/flags.hpp"
#include "cli/lint/matches.hpp"
#include "cli/lint/words.hpp"
#include "tests/fuzz/target.hpp"

namespace corbel::fuzz {
namespace {

namespace lint = cli::lint;
using texts = std::vector<std::string>;

texts rule_seeds() {
  put_file("queries/vocabulary.query", sample("cli/lint/queries/vocabulary.query"));
  put_file("queries/search.query", sample("cli/lint/queries/search.query"));
  return {sample("cli/lint/queries/rules/index-modified.query"), sample("cli/lint/queries/rules/gpu-pointer.query"),
          "# version: 1\n# level: note\n# message: a {what}\n#  and more\n# remedy: none\n# note what: here\n"
          "set traversal IgnoreUnlessSpelledInSource\nlet one callExpr(\n  # why\n  hasName(\"a)\\\"\"))\nm one\n"};
}

void read_rule(std::string_view input) {
  put_file("rules/fuzzed.query", input);
  const lint::script whole = lint::compose("queries", {}, lint::read_rules("rules", {}));
  expect(whole.matches > 0 && !whole.text().empty(), "a rule has a match");
}

void read_database(std::string_view /*input*/) {
  for (const lint::compile_command& each : lint::read_compile_commands(input_file)) lint::is_cpp(each);
}

texts flag_seeds() {
  put_file("clang-query", "#!/bin/sh\necho version 19\n");
  put_file("more.rsp", "-DMORE='a b' -isystem sys");
  return {"-I include -DNAME=\\\"x\\\" -std=c++23 -O2 -o a.o -c a.cpp @more.rsp -Wp,-DA,-UB -MF a.d -x c++",
          "--include-directory=inc --std c++26 --machine avx2 -Xclang -include -Xclang pch.hpp -target arm -fopenmp=x"};
}

// The compiler's name is fixed, and is none that is run. A response file may name the input itself.
void read_flags(std::string_view input) {
  static const lint::clang_query tool("./clang-query");
  static lint::flag_translator translator(tool);
  const lint::compile_command command{"a.cpp", ".", lint::shell_words("none " + without_slashes(input))};
  put_file(input_file, without_slashes(input));
  lint::is_cpp(command);
  lint::marks_of_corbel(translator.translate(command), ".");
}

texts match_seeds() {
  put_file("heat.cpp", "void f() {\n  total +=\n\tx(i);  // NOLINT(other)\n}\n");
  return {
      "\nMatch #1:\n\nheat.cpp:2:3:{2:3-3:6}: note: \"what\" binds here\n    2 |   total +=\n      |   ^~~~~~~~\n"
      "heat.cpp:3:2: note: \"@0\" binds here\n    3 | x(i);\n      | ^~~~\n1 match.\n"
      "heat.cpp:1:1:{1:1-1:5}: error: unknown type\n"};
}

void read_printed(std::string_view input) {
  lint::compiler_errors(input);
  lint::source_files sources;
  for (const lint::match& found : lint::read_matches(without_slashes(input), ".").all) {
    for (const auto& [name, where] : found) {
      // Only a file that Clang has read is named.
      if (where.file.filename() != "heat.cpp") continue;
      sources.excerpt(where);
      sources.is_excused(where, name);
    }
  }
}

void read_excuses(std::string_view /*input*/) {
  lint::source_files sources;
  for (int line = 1; line < 8; ++line) {
    const lint::source_range where{input_file, line, 2, line + 1, 9};
    sources.excerpt(where);
    sources.is_excused(where, "shared-write");
  }
}

}  // namespace

std::vector<target> lint_targets() {
  const std::string nested = std::string(200'000, '[') + std::string(200'000, ']') + "}";
  return {{"lint_rule", rule_seeds, read_rule, 8},
          {"lint_config",
           [] {
             return texts{R"({"version": 1, "loops": ["RAJA::forall"], "gpu_loops": "::launch", // a comment
                              "rule_folders": ["rules"], "disable": ["kernel-io"], "exclude": ["third_party"]})"};
           },
           [](std::string_view /*input*/) { static_cast<void>(lint::read_config(input_file).excludes("a.cpp")); },
           1,
           {R"({"loops": )" + nested, R"({"version": )" + nested}},
          {"compile_commands",
           [] {
             return texts{R"([{"directory": "build", "file": "a.cpp", "command": "ccache g++ -DA=\"b c\" -c a.cpp"},
                              {"directory": ".", "file": "b.c", "arguments": ["cc", "-x", "c++", "b.c"]}])"};
           },
           read_database},
          {"compile_flags", flag_seeds, read_flags, 16},
          {"clang_query_output",
           match_seeds,
           read_printed,
           1,
           {"Match #1:\nheat.cpp:2147483647:2147483647: note: \"a\" binds here\n"}},
          {"nolint",
           [] {
             return texts{
                 "a; // NOLINT\n// NOLINTNEXTLINE(corbel-shared-write, x*): why\nb;\r\n"
                 "/* NOLINTBEGIN(corbel-*) */\nc; \"\xc3\xa9\"\n// NOLINTEND(corbel-*)\nd;\n"};
           },
           read_excuses}};
}

}  // namespace corbel::fuzz
