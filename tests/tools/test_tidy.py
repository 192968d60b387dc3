"""The cache of clang-tidy's verdicts serves another clone, and never hides a finding."""

import json

from sandbox import Sandbox

CONFIG = "Checks: '-*,{}'\nWarningsAsErrors: '*'\nHeaderFilterRegex: '.*'\n"
FINDING = "inline int* none() { return 0; }\n"


class TidyTest(Sandbox):
    def setUp(self) -> None:
        super().setUp()
        self.write(".clang-tidy", CONFIG.format("modernize-use-nullptr"))
        self.write("a.cpp", f'#include "outer.hpp"\ntypedef int number;\n#ifdef MORE\n{FINDING}#endif\n')
        self.write("outer.hpp", '#include "inner.hpp"\n')
        self.write("inner.hpp", "")
        self.assertIn("1 checked, 0 known clean", self.tidy(0))

    def tidy(self, status: int, flags: str = "", file: str = "a.cpp") -> str:
        source = self.root / "a.cpp"
        self.write("build/compile_commands.json", json.dumps([{
            "directory": str(self.root / "build"), "file": str(source),
            "command": f"/usr/bin/c++ -I{self.root} {flags} -std=c++20 -o a.o -c {source}"}]))
        return self.expect(status, "tidy.py", "build", file)

    def test_a_clone_in_another_folder_checks_nothing(self) -> None:
        self.root = self.root.rename(self.scratch / "another")
        self.assertIn("0 checked, 1 known clean", self.tidy(0))

    def test_a_finding_in_an_indirect_include_fails_every_time(self) -> None:
        self.write("inner.hpp", FINDING)
        for _ in range(2):
            self.assertIn("modernize-use-nullptr", self.tidy(1))

    def test_other_flags_are_checked_again(self) -> None:
        self.assertIn("modernize-use-nullptr", self.tidy(1, flags="-DMORE"))

    def test_another_configuration_is_checked_again(self) -> None:
        self.write(".clang-tidy", CONFIG.format("modernize-use-using"))
        self.assertIn("modernize-use-using", self.tidy(1))

    def test_files_outside_the_build_are_checked_too(self) -> None:
        for file in ["unbuilt.cpp", "unused.hpp"]:
            self.write(file, FINDING)
            self.assertIn("modernize-use-nullptr", self.tidy(1, file=file))


class GroupTest(Sandbox):
    def tidy(self, status: int, *sources: str) -> str:
        self.write(".clang-tidy", CONFIG.format("clang-analyzer-core.*,bugprone-suspicious-include"))
        files = [f"{number}.cpp" for number in range(len(sources))]
        for file, source in zip(files, sources):
            self.write(file, source)
        self.write("build/compile_commands.json", json.dumps([{
            "directory": str(self.root / "build"), "file": str(self.root / file),
            "command": f"/usr/bin/c++ -o CMakeFiles/layer.dir/{file}.o -c {self.root / file}"} for file in files]))
        return self.expect(status, "tidy.py", "build", *files)

    def test_the_analyzer_sees_into_each_file_of_a_target(self) -> None:
        self.assertIn("layer: 2 files as 1", self.tidy(0, "int one();", "int two();"))
        self.assertRegex(self.tidy(1, "int one();", "int two() { int* none = nullptr; return *none; }"),
                         r"1\.cpp:1:.*NullDereference")

    def test_files_whose_private_names_clash_are_checked_apart(self) -> None:
        self.assertIn("layer: 3 files as 2", self.tidy(0, "static int same;", "static int same;", "int other;"))

    def test_a_file_that_does_not_compile_fails(self) -> None:
        self.assertIn("undeclared", self.tidy(1, "int one();", "int two = missing;"))
