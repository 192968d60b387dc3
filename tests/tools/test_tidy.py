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
