#!/usr/bin/python3
"""`corbel lint` on small projects. Their sources include no library, so that each parse takes a moment."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

from consumers import sarif_object
from lint_support import CORBEL, Finding, findings, lint

LOOP = "template <class Body> void each(int n, Body body) { body(n); }\n"
RACE = LOOP + "int total;\nvoid f() { each(9, [](int i) { total += i; }); }\n"
THE_RACE = Finding("a.cpp", 3, 32, "shared-write")
NO_POW = """\
# summary: A kernel calls pow.
# within: kernel
# message: `{here}` is slow for a small
#   whole exponent
# remedy: Multiply {base} by itself
# note base: the base
let power functionDecl(hasName("pow"))  # not "powf"
match callExpr(callee(power),
               # the first
               hasArgument(0, expr().bind("base")))
"""
POWERS = LOOP + "double pow(double, int);\nvoid f(double x) { pow(x, 3); each(9, [x](int) { pow(x + 1, 2); }); }\n"
HEAD = "# message: m\n# remedy: r\n"


class Project(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="my project "))).resolve()
        self.configure()
        self.write("a.cpp", RACE)
        self.compile("a.cpp")

    def write(self, name: str, text: str | bytes) -> Path:
        file = self.root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        return file

    def script(self, name: str, text: str) -> str:
        file = self.write(name, f"#!/bin/sh\n{text}\n")
        file.chmod(0o755)
        return str(file)

    def configure(self, **settings: Any) -> None:
        self.write(".corbel-lint.json", json.dumps({"loops": ["each"], **settings}))

    def compile(self, *files: str, command: str = "g++") -> None:
        self.write("build/compile_commands.json", json.dumps([
            {"directory": str(self.root / "build"), "file": f"../{file}", "command": f"{command} -o x.o -c ../{file}"}
            for file in files]))

    def lint(self, status: int, *words: str, path: str | None = None) -> subprocess.CompletedProcess[str]:
        result = lint(self.root, *words, path=path)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        return result

    def found(self, *words: str) -> list[Finding]:
        return findings(self.lint(1, *words).stdout)

    def refused(self, text: str, *words: str, path: str | None = None) -> None:
        result = self.lint(2, *words, path=path)
        self.assertIn(text, result.stderr)
        self.assertEqual(result.stdout, "")


class Output(Project):
    def test_a_finding_reads_like_a_compilers(self) -> None:
        result = self.lint(1, "-p", "build")
        self.assertRegex(result.stdout, r"^a.cpp:3:32: warning: .*`total`.*reduce_into.* \[shared-write\]\n"
                                        r"    3 \| void f.*\n      \| {32}\^~{9}\n$")
        self.assertEqual(result.stderr, "[1/1] a.cpp\ncorbel: 1 warning in 1 file\n")

    def test_a_note_alone_passes_and_quiet_prints_nothing_else(self) -> None:
        self.write("a.cpp", LOOP + "void f(int* x) { each(9, [x](int i) { x[x[i]] = 0; }); }\n")
        result = self.lint(0, "-q")
        self.assertRegex(result.stdout, r"^a.cpp:2:39: note: .*\[indirection\]\n")
        self.assertEqual(result.stderr, "")

    def test_a_header_is_reported_once_and_the_order_is_fixed(self) -> None:
        self.write("shared.hpp", RACE.replace("int total", "inline int total"))
        names = [f"{letter}.cpp" for letter in "dbca"]
        for name in names:
            self.write(name, '#include "shared.hpp"\nvoid g() { each(9, [](int i) { ++i; }); }\n')
        self.compile(*names)
        result = self.lint(1, "-j", "3")
        self.assertEqual([each.file for each in findings(result.stdout)], [*sorted(names), "shared.hpp"])
        self.assertIn("[4/4]", result.stderr)

    def test_files_are_parsed_at_the_same_time(self) -> None:
        # Each stand-in goes on only when the other has opened the pipe too.
        os.mkfifo(self.root / "build/meet")
        tool = self.script("tool", 'case $1$3 in --version) echo "LLVM version 19.1";; *a.cpp) timeout 60 cat meet;;'
                                   '*b.cpp) timeout 60 tee meet </dev/null;; esac && echo "0 matches."')
        self.write("b.cpp", "")
        self.compile("a.cpp", "b.cpp")
        self.lint(0, "-j", "2", "--clang-query", tool)

    def test_sarif_is_valid_and_counts_characters(self) -> None:
        self.write("src é/b#1.cpp", LOOP + "int total;\nstruct F { void operator()(int) const { /* é */ ++total; } };\n"
                   "void f() { each(9, F{}); each(9, [](int i) { ++i; }); }  // NOLINT(index-modified)\n")
        self.write("a.cpp", "int broken(;\n")
        self.compile("a.cpp", "src é/b#1.cpp", command="c++")
        self.assertIn("warning:", self.lint(2, "--sarif", "log.sarif").stdout)
        log = json.loads((self.root / "log.sarif").read_text())
        self.assertEqual(log, json.loads(self.lint(2, "--sarif", "-").stdout))
        run = sarif_object("SarifLog", log).runs[0]
        race, excused = run.results
        place = race.locations[0].physical_location
        self.assertEqual((race.rule_id, race.level, race.suppressions), ("shared-write", "warning", []))
        self.assertEqual(place.artifact_location.uri, "src%20%C3%A9/b%231.cpp")
        self.assertEqual((place.region.start_line, place.region.start_column, place.region.end_column), (3, 49, 56))
        self.assertEqual(race.related_locations[0].physical_location.region.start_line, 4)
        self.assertEqual(excused.suppressions[0].kind, "inSource")
        self.assertIn("shared-write", [rule.id for rule in run.tool.driver.rules])
        self.assertFalse(run.invocations[0].execution_successful)
        self.assertIn("a.cpp:1:12: error", run.invocations[0].tool_execution_notifications[0].message.text)

    def test_a_log_that_cannot_be_written_is_told_first(self) -> None:
        self.assertNotIn("[1/1]", self.lint(2, "--sarif", "missing/log.sarif").stderr)

    def test_nolint_in_every_form(self) -> None:
        fault = "each(9, [](int i) { total += i; });"
        lines = [(f"{fault} // NOLINT", False), (f"{fault} // NOLINT(shared-write): why", False),
                 (f"{fault} /* NOLINT(bugprone-x, shared-*) */", False), (f"{fault} // NOLINT(kernel-io)", True),
                 (f"{fault} // NOLINT(shared)", True), (f'{fault} (void)"// NOLINT";', True),
                 (f"{fault} // NOLINT(a mark in a list, NOLINT, is none", True),
                 (f"{fault} // NOLINTNEXTLINE(shared-write)", True), (fault, False), (fault, True),
                 ("// NOLINTBEGIN(shared-write)", False), (fault, False), ("// NOLINTEND(shared-write)", False),
                 (fault, True), ("each(9, [](int i) { total +=", False), ("i; }); // NOLINT(shared-write)", False),
                 ("each(9, [](int) { grab(); }); // NOLINT(kernel-allocation)", False),
                 ("// NOLINTBEGIN", False), (fault, True), ("}", False)]
        start = ["\ufeff" + LOOP.strip(), "#line 100", "int total; int* grab() { return new int; } void f() {"]
        self.write("a.cpp", "\r\n".join(start + [line for line, _ in lines]))
        result = self.lint(1)
        self.assertEqual([each.line for each in findings(result.stdout)],
                         [number for number, (_, shows) in enumerate(lines, 4) if shows])
        self.assertIn("7 marked NOLINT", result.stderr)


class Failures(Project):
    def test_a_file_that_does_not_parse_is_an_error_and_the_others_are_checked(self) -> None:
        self.write("b.cpp", '#include "missing.hpp"\n')
        self.compile("a.cpp", "b.cpp", "gone.cpp")
        result = self.lint(2)
        self.assertEqual(findings(result.stdout), [THE_RACE])
        self.assertRegex(result.stderr, r"b.cpp: error: not checked: .*\n.*b.cpp:1:10: fatal error: 'missing.hpp'")
        self.assertIn("gone.cpp: error: not checked", result.stderr)
        self.assertIn("1 warning in 1 file; 2 files COULD NOT BE CHECKED", result.stderr)

    def test_a_tool_that_dies_or_stops_early_is_no_clean_pass(self) -> None:
        for ending, status in ("kill -KILL $$", 137), ("exit 0", 0):
            tool = self.script("tool", f'case $1$3 in --version) echo "LLVM version 19.1";; *a.cpp) {ending};; esac')
            self.refused(f"broke off, with status {status}", "--clang-query", tool)

    def test_the_tool_is_found_by_its_version(self) -> None:
        folder = str(self.root / "bin")
        self.refused("there is none on the PATH", path=folder)
        self.script("bin/clang-query", 'echo "Debian LLVM version 14.0.6"')
        self.refused("clang-query is version 14", path=folder)
        for version in 16, 101:
            self.script(f"bin/clang-query-{version}",
                        f'case $1$3 in --version) echo "LLVM version {version}.0";; *a.cpp) exit {version};; esac')
        self.refused("with status 101", path=folder)
        self.refused("cannot run no-such-tool", "--clang-query", "no-such-tool")

    def test_nothing_to_check_is_an_error(self) -> None:
        self.refused("b.cpp: there is no such file", "b.cpp")
        self.refused("compile_commands.json: there is no such file", "-p", ".")
        self.refused('no C++ file of a target "app"', "--target", "app")
        self.refused('there is no rule "racing"', "--rules", "shared-write,racing")
        self.refused("Did you mean shared-write?", "--rules", "shared-wirte")
        self.write("main.f90", "end\n")
        self.compile("main.f90")
        self.refused("it lists no C++ file")
        self.refused("main.f90: this is not compiled as C++", "main.f90")
        shutil.rmtree(self.root / "build")
        self.refused("found no compile_commands.json")

    def test_a_config_that_leaves_nothing_to_check_is_an_error(self) -> None:
        self.configure(exclude=["a.cpp"])
        self.refused("no file was checked: the config excludes 1 file")
        self.refused("no file was checked", "-q", "a.cpp")
        self.configure(disable=[line.split()[0] for line in self.lint(0, "--list").stdout.splitlines()])
        self.refused("the config disables every rule")

    def test_a_loop_that_nothing_calls_is_remarked_on(self) -> None:
        self.configure(loops=["each", "eahc"], gpu_loops=["app::each"])
        self.assertEqual(self.lint(1).stderr.splitlines()[1:-1], [
            f'corbel: .corbel-lint.json names the loop "{name}", which no checked file calls'
            for name in ("eahc", "app::each")])

    def test_a_bad_database_is_refused(self) -> None:
        for text, reason in [('[{"file": ', "line 1, column 11"), ("{}", "must be a list"), ("[1]", "entry 1 needs"),
                             ('[{"file": "a.cpp", "directory": ".", "arguments": [1]}]', "as a list of strings")]:
            self.write("build/compile_commands.json", text)
            self.refused(reason)

    def test_a_bad_config_is_refused(self) -> None:
        for text, reason in [('{\n"loops": [each]}', "line 2, column 11"), ("[]", "must be an object"),
                             ('{"loop": []}', 'no setting "loop"'), ('{"version": 2}', "reads version 1"),
                             ('{"loops": [1]}', "list of strings"), ('{"loops": ["f()"]}', "not a function's name"),
                             ('{"loops": ["a"], "loops": ["b"]}', "given twice"), ('{"exclude": ["*.cc"]}', "wildcard"),
                             ('{"disable": ["racing"]}', 'no rule "racing"'),
                             ('{"disable": ["std_mutex"]}', "Did you mean std-mutex?"),
                             ('{"exlude": []}', "Did you mean exclude?"),
                             ('{"rule_folders": ["none"]}', "none: cannot read"),
                             ('{"rule_folders": ["build"]}', "no file named *.query")]:
            self.write(".corbel-lint.json", text)
            self.refused(reason)

    def test_a_bad_rule_is_refused_with_its_line(self) -> None:
        self.configure(rule_folders=["rules"])
        for text, reason in [(HEAD + "match expr(\n  anything(),\n  calee(decl()))", ":5: Matcher not found: calee"),
                             (HEAD + "# within: kernal\nmatch expr()", ":4: Value not found: kernal"),
                             (HEAD + "match callExpr(\n", ":3: the command that begins here"),
                             (HEAD + 'match decl(hasName("x))', ":3: this line opens a string"),
                             (HEAD + "let my_name decl()", ":3: `let` takes a name"), (HEAD + "quit", ":3: a rule has"),
                             ("# remedy: r\nmatch expr()", ":2: this `match` needs a comment `# message"),
                             ("# message: m\nmatch expr()", ":2: this `match` needs a comment `# remedy"),
                             ("# level: fatal", ":1: the level is"), ("# version: 2", ":1: this Corbel reads"),
                             (HEAD, ": this rule has no `match`")]:
            self.write("rules/mine.query", text)
            self.refused("rules/mine.query" + reason, "--rules", "mine")


class Commands(Project):
    def test_flags_of_gcc_that_clang_lacks_do_no_harm(self) -> None:
        self.write("include dir/loop.hpp", LOOP)
        self.write("build/first.hpp", "int total;\n")
        self.write("build/first.hpp.gch", "GCC's own format")
        self.write("build/more.rsp", "'-I../include dir'\r\n-Wp,-DTHREE=3")
        self.write("a.cpp", "#include <loop.hpp>\n#include <omp.h>\nvoid f() { each(9, [](int i) { total += i; }); }\n"
                   'static_assert(sizeof TEXT == 4 && THREE == 3 && _OPENMP && __cplusplus > 202002L);\n'
                   "char narrowed(int i) { return {i}; }\n")
        self.compile("a.cpp", command=r'ccache g++ -std=gnu++23 -DTEXT="\"a b\"" @more.rsp -include first.hpp -Werror'
                     " -Wall -Wlogical-op -fno-gnu-unique -fconcepts-diagnostics-depth=2 -fopenmp -march=not-yet-made"
                     " -mno-such-flag --param max-inline-insns-auto=9 -fplugin=x.so -MD -MF x.d -flto=auto -O3")
        before = set(self.root.rglob("*"))
        self.assertEqual(self.found(), [THE_RACE])
        self.assertEqual(set(self.root.rglob("*")), before)

    def test_long_forms_of_flags_count(self) -> None:
        self.write("first/loop.hpp", LOOP)
        self.write("last/total.hpp", "int total;\n")
        self.write("build/macros.hpp", "#define THREE 3\n")
        self.write("a.cpp", "#include <total.hpp>\n\nvoid f() { each(9, [](int i) { total += i; }); }\n"
                   "static_assert(ONE + TWO == THREE && __cplusplus == 202002L && __OPTIMIZE__ && char(-1) > 0);\n"
                   "int GONE;\n")
        self.compile("a.cpp", command="g++ --define-macro=ONE=1 --define-macro TWO=2 -DGONE=0 --undefine-macro=GONE"
                     " --include-directory ../first --include-directory-after=../last --include=loop.hpp"
                     " --imacros macros.hpp --std c++20 --optimize=2 --unsigned-char")
        self.assertEqual(self.found(), [THE_RACE])

    def test_a_command_without_a_standard_gets_that_of_its_gcc(self) -> None:
        for version, flag, year in (("15.2.0", "", 2017), ("16.1.0", "", 2020), ("16", "-std=c++17", 2017)):
            with self.subTest(version):
                folder = self.write(f"gcc/{version}/crtbegin.o", "").parent
                compiler = self.script("g++", f"echo '{folder}/include'")
                self.write("a.cpp", f"static_assert(__cplusplus / 100 == {year});\n")
                self.compile("a.cpp", command=f"'{compiler}' {flag}")
                self.lint(0)

    def test_only_corbels_own_headers_are_passed_over(self) -> None:
        self.write("theirs/corbel/corbel.hpp", LOOP + "int inner;\nvoid g() { each(9, [](int i) { inner += i; }); }\n")
        headers = ["ours/corbel/mine.hpp", "theirs/beside.hpp"]
        for number, name in enumerate(headers):
            self.write(name, f"namespace n{number} {{ {RACE} }}")
        self.write("a.cpp", '#include <corbel/corbel.hpp>\n#include "corbel/mine.hpp"\n#include <beside.hpp>\n')
        self.compile("a.cpp", command="g++ -I../ours -I ../theirs")
        self.assertEqual([each.file for each in self.found()], headers)

    def test_the_compiler_decides_what_is_cpp_and_the_rest_is_counted(self) -> None:
        commands = {"src/b.c": "g++", "src/c.cppm": "clang++ -std=c++20", "src/d.cu": "gcc --language=c++",
                    "src/e.c": "gcc", "src/f.c": "g++ -xc", "src/g.cu": "nvcc", "src/old/h.cpp": "g++", "i.f90": "f95"}
        for name in *commands, "src/new.cpp", "src/new.hpp", "src/old/unbuilt.cpp":
            self.write(name, RACE)
        self.write("src/c.cppm", "export module c;\n" + RACE)
        self.write("build/compile_commands.json", json.dumps([
            {"directory": "..", "file": name, "command": f"{start} -c {name}"} for name, start in commands.items()]))
        self.configure(exclude=["src/old"])
        result = self.lint(1, "src")
        self.assertEqual([each.file for each in findings(result.stdout)], ["src/b.c", "src/c.cppm", "src/d.cu"])
        self.assertIn("no compile command for src/new.cpp;", result.stderr)
        self.assertIn("in 3 files; skipped 3 files not compiled as C++ (2 .c, 1 .cu); skipped 1 file with no compile "
                      "command (1 .cpp); skipped 1 file that the config excludes (1 .cpp)\n", result.stderr)

    def test_a_unity_file_is_checked_for_the_sources_that_it_includes(self) -> None:
        self.write("src/b.cpp", RACE)
        self.write("vendor/c.cpp", "void g() { each(9, [](int i) { ++i; }); }\n")
        self.write("build/unity/0.cxx", f'#include "{self.root}/src/b.cpp"\n#include<../vendor/c.cpp>\n')
        self.write("build/unity/1.cxx", '#include "../../vendor/c.cpp"\n')
        self.compile("build/unity/0.cxx", "build/unity/1.cxx", command="g++ -I.")
        self.configure(exclude=["build", "vendor"])
        self.assertEqual(self.found(), [THE_RACE._replace(file="src/b.cpp")])
        self.assertTrue(self.lint(1, "src").stderr.endswith("corbel: 1 warning in 1 file\n"))

    def test_code_for_a_newer_gcc_is_seen_on_request(self) -> None:
        self.write("a.cpp", f"#if __GNUC__ >= 9\n{RACE}#endif\n")
        self.assertIn("which no checked file calls", self.lint(0).stderr)
        self.assertEqual(self.found("--", "-fgnuc-version=12"), [THE_RACE._replace(line=4)])

    def test_an_mpi_wrapper_is_asked_for_its_headers(self) -> None:
        self.write("mpi/wrapped.h", RACE)
        self.write("a.cpp", "#include <wrapped.h>\n")
        self.script("bin/mpicxx", f"""[ "$1" = -show ] && echo "g++ '-I{self.root}/mpi' -lmpi" """)
        self.compile("a.cpp", command="../bin/mpicxx")
        self.assertEqual(self.found(), [THE_RACE._replace(file="mpi/wrapped.h")])

    def test_a_file_is_checked_once_for_each_set_of_flags(self) -> None:
        self.write("a.cpp", f"#ifdef RACING\n{RACE}#endif\n")
        self.write("build/compile_commands.json", "\ufeff" + json.dumps([
            {"directory": "..", "file": "a.cpp", "arguments": ["c++", flag, "-o", f"CMakeFiles/{target}.dir/a.o"]}
            for target, flag in [("one", "-Wall"), ("two", "-g"), ("three", "-DRACING")]], indent=1))
        self.assertIn("[2/2]", self.lint(1).stderr)
        self.lint(0, "--target", "two")
        self.lint(1, "--target", "two", "--", "-DRACING")

    def test_files_and_folders_choose_what_is_checked(self) -> None:
        for name in "src/b.cpp", "src/c.cpp", "src2/d.cpp", "src/new.hpp":
            self.write(name, RACE)
        self.compile("a.cpp", "src/b.cpp", "src/c.cpp", "src2/d.cpp")
        self.assertEqual([each.file for each in self.found("src/")], ["src/b.cpp", "src/c.cpp"])
        self.assertIn("for src/new.hpp; using the flags of src/b.cpp", self.lint(1, "src/new.hpp").stderr)
        self.configure(exclude=["src", "a.cpp"])
        self.assertEqual([each.file for each in self.found()], ["src2/d.cpp"])
        self.assertEqual(findings(lint(self.root / "src2").stdout), [THE_RACE._replace(file="d.cpp")])


class OwnRules(Project):
    def setUp(self) -> None:
        super().setUp()
        self.configure(rule_folders=["rules"])
        self.write("rules/no-pow.query", NO_POW)
        self.write("a.cpp", POWERS)

    def test_a_rule_needs_only_a_file(self) -> None:
        lines = self.lint(1).stdout.splitlines()
        self.assertEqual(lines[::3], ["a.cpp:3:50: warning: `pow(x + 1, 2)` is slow for a small whole exponent. "
                                      "Multiply x + 1 by itself. [no-pow]", "a.cpp:3:54: note: the base"])
        self.assertRegex(self.lint(0, "--list").stdout, r"\nno-pow +A kernel calls pow.\n")

    def test_files_may_be_saved_as_on_windows(self) -> None:
        expected = self.lint(1, "--rules", "no-pow").stdout
        config = '// Ours.\n{"loops": "each", /* one */\n "rule_folders": ["./rules/"]}'
        saved = NO_POW.replace("\n", " \r\n").replace("# within", "#\u00a0within")
        for encoding in "utf-8-sig", "utf-16":
            self.write("rules/no-pow.query", saved.encode(encoding))
            self.write(".corbel-lint.json", config.replace("\n", "\r\n").encode(encoding))
            self.assertEqual(self.lint(1, "--rules", "no-pow").stdout, expected)

    def test_a_plain_script_matches_anywhere_but_in_system_headers(self) -> None:
        self.write("system/library.h", "double pow(double, int); inline void g() { pow(1, 1); }\n")
        self.write("a.cpp", POWERS + "#include <library.h>\n")
        self.compile("a.cpp", command="c++ -isystem ../system")
        self.write("rules/no-pow.query", HEAD + 'set output dump\nm functionDecl(hasAnyName("f", "g"))\n  .bind("x")\n'
                   'set traversal IgnoreUnlessSpelledInSource\nm callExpr(hasArgument(0, declRefExpr()),'
                   ' callee(functionDecl(hasName("pow"))))\n')
        self.assertEqual([(each.line, each.column) for each in self.found()], [(3, 1), (3, 20)])

    def test_one_rule_cannot_change_anothers_names(self) -> None:
        self.write("rules/a-first.query", HEAD + "let kernel gotoStmt()\nlet ownCode kernel\nm kernel")
        self.assertEqual([each.rule for each in self.found()], ["no-pow"])

    def test_rules_are_disabled_chosen_and_replaced(self) -> None:
        self.write("a.cpp", POWERS + "void g() { each(9, [](int i) { ++i; }); }\n")
        self.configure(rule_folders=["rules"], disable=["no-pow"])
        self.assertEqual([each.rule for each in self.found()], ["index-modified"])
        self.assertEqual([each.rule for each in self.found("--rules", "no-pow")], ["no-pow"])
        self.write("rules/index-modified.query", HEAD + "match gotoStmt()")
        self.lint(0)

    def test_the_nearest_config_counts(self) -> None:
        self.write("other/.corbel-lint.json", "{}")
        self.write("other/b.cpp", POWERS)
        self.compile("a.cpp", "other/b.cpp")
        self.assertEqual([each.file for each in self.found()], ["a.cpp"])
        self.assertEqual(len(self.found("--config", ".corbel-lint.json")), 2)

    def test_the_vocabulary_has_the_configs_names(self) -> None:
        printed = self.lint(0, "--vocabulary").stdout
        self.assertRegex(printed, r'^let configuredLoop functionDecl\(hasAnyName\("each"\)\)\n')
        self.assertIn("\nlet kernel ", printed)

    def test_a_command_without_its_rules_says_so(self) -> None:
        (self.root / "bin").mkdir()
        alone = shutil.copy(CORBEL, self.root / "bin")
        result = subprocess.run([alone, "lint"], capture_output=True, text=True, timeout=60)
        self.assertEqual(result.returncode, 2)
        self.assertIn("the rules are missing", result.stderr)


if __name__ == "__main__":
    unittest.main()
