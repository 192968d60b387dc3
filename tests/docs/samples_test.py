"""Every code sample in the manual compiles, or is taken from an example that the build compiles."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from pages import SOURCE, Sample, samples

BUILD = Path(os.environ["CORBEL_BUILD"])
CMAKE = os.environ["CORBEL_CMAKE"]
COMPILERS = {"cpp": [os.environ["CORBEL_CXX"], "-std=c++20", "-xc++", "-w"],
             "c": [os.environ["CORBEL_CC"], "-std=c11", "-xc", "-Werror"],
             "fortran": [os.environ["CORBEL_FC"], "-fcoarray=lib", "-xf95", "-ffree-form"]}
HEADERS = {"cpp": "#include <corbel/corbel.hpp>\n#include <iostream>\n",
           "c": "#include <corbel/corbel.h>\n#include <stdio.h>\n#include <stdlib.h>\n"}
EXAMPLES = [path.read_text() for path in sorted((SOURCE / "examples").rglob("*")) if path.is_file()]


def squeezed(text: str) -> str:
    return " ".join(text.split())


def is_excerpt(sample: Sample) -> bool:
    """In one example, in this order. An excerpt may have "..." for what it leaves out, and a gap in its numbers."""
    numbered = re.compile(r"^ ?\d+ ", re.MULTILINE)
    pieces = re.split(r"\.\.\.(?:\);)?|^ ?\d+ " if numbered.match(sample.code) else r"^\s*\.\.\.$", sample.code,
                      flags=re.MULTILINE)
    pattern = ".*?".join(re.escape(squeezed(piece)) for piece in pieces if piece.strip())
    return any(re.search(pattern, squeezed(example)) for example in EXAMPLES)


def is_whole(sample: Sample) -> bool:
    return sample.language == "fortran" or "#include <" in sample.code


def stands_at_file_scope(sample: Sample) -> bool:
    return bool(re.search(r"^(template|struct|CORBEL_KERNEL_PREAMBLE|\w[\w:<>, &*]* \w+\(.*\) \{$)",
                          sample.code, re.MULTILINE))


def joined(language: str, fragments: list[Sample]) -> str:
    """One source for all, since the headers take most of the time."""
    shared, *rest = re.split(r'^// (\S+\.md)(?:, with "(.*)")?\n', (SOURCE / "tests/docs/contexts.inc").read_text(),
                             flags=re.MULTILINE)
    text = HEADERS[language] + (shared if language == "cpp" else "")
    for number, sample in enumerate(fragments):
        fitting = [lines for page, mark, lines in zip(rest[::3], rest[1::3], rest[2::3])
                   if page == sample.page.name and (mark or "") in sample.code]
        context = fitting[-1] if fitting else ""
        if stands_at_file_scope(sample):
            text += sample.located()
        else:
            text += f"void sample_{number}(void) {{\n{context}{{\n{sample.located()}}}}}\n"
    return text


class Samples(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="corbel-test-")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def complaints(self, *command: str, text: str = "") -> str:
        ended = subprocess.run(command, input=text, cwd=self.scratch, capture_output=True, text=True)
        return "" if ended.returncode == 0 else ended.stderr or "failed"

    def compile(self, language: str, text: str) -> str:
        return self.complaints(*COMPILERS[language], "-fsyntax-only", f"-I{SOURCE}/include", "-", text=text)

    def test_each_block_is_of_a_language_that_is_checked_or_is_no_code(self) -> None:
        known = {*COMPILERS, "cmake", "diff", "", "sh", "console", "json"}
        self.assertEqual([str(sample) for sample in samples() if sample.language not in known], [])

    def test_programs_and_fragments_compile(self) -> None:
        for language in COMPILERS:
            own = [sample for sample in samples(language) if not is_excerpt(sample)]
            for sample in filter(is_whole, own):
                with self.subTest(str(sample)):
                    self.assertEqual(self.compile(language, sample.code), "")
            if fragments := [sample for sample in own if not is_whole(sample)]:
                with self.subTest(language):
                    self.assertFalse(said := self.compile(language, joined(language, fragments)), "\n" + said)

    def test_a_wrong_fragment_is_refused_with_its_page(self) -> None:
        wrong = Sample(SOURCE / "docs/jit.md", 7, "c", "corbel_yield(1);\n")
        self.assertFalse(is_excerpt(wrong))
        self.assertIn("jit.md:7", self.compile("c", joined("c", [wrong])))

    def test_the_readme_shows_what_its_program_prints(self) -> None:
        program, session = [each.code for each in samples("cpp", "console") if each.page.name == "README.md"]
        (self.scratch / "triad.cpp").write_text(program)
        self.assertEqual(self.complaints(*COMPILERS["cpp"], f"-I{SOURCE}/include", "triad.cpp", "-o", "triad",
                                         f"-L{BUILD}/lib", "-lcorbel", f"-Wl,-rpath,{BUILD}/lib"), "")
        command, printed = session.split("$ corbel ")[1].split("\n", 1)
        ended = subprocess.run([BUILD / "bin/corbel", *command.split()], cwd=self.scratch, capture_output=True,
                               text=True, env={**os.environ, "CORBEL_RUN_DIR": str(self.scratch / "run")})
        self.assertEqual(ended.stdout + ended.stderr, printed)

    def test_the_lines_of_a_diff_are_those_of_examples(self) -> None:
        for sample in samples("diff"):
            for signs in ("- ", "+ "):
                side = "\n...\n".join(line[1:] for line in sample.code.splitlines() if line[:1] in signs)
                self.assertTrue(is_excerpt(Sample(sample.page, sample.line, "cpp", side)), f"{sample}:\n{side}")

    def test_cmake_samples_configure(self) -> None:
        prefix = self.scratch / "prefix"
        self.assertEqual(self.complaints(CMAKE, "--install", str(BUILD), "--prefix", str(prefix)), "")
        for number, sample in enumerate(samples("cmake")):
            project = self.scratch / str(number)
            project.mkdir()
            made = re.findall(r"add_executable\((\w+)", sample.code)
            used = re.findall(r"(?:target_link_libraries\(|corbel_add_lint\(|COMMAND )(\w+)", sample.code)
            for name in ["main.cpp", *re.findall(r"\w+\.(?:cpp|c|f90|supp|json)\b", sample.code)]:
                (project / name).touch()
            lines = ["cmake_minimum_required(VERSION 3.25)", "project(sample C CXX)",
                     "" if re.search(r"find_package\(Corbel|FetchContent", sample.code) else "find_package(Corbel)",
                     *(f"add_executable({name} main.cpp)" for name in set(used) - set(made)), sample.code]
            (project / "CMakeLists.txt").write_text("\n".join(lines))
            with self.subTest(str(sample)):
                self.assertEqual(self.complaints(CMAKE, "-S", str(project), "-B", str(project / "build"), "-GNinja",
                                                 f"-DCMAKE_PREFIX_PATH={prefix}",
                                                 f"-DFETCHCONTENT_SOURCE_DIR_CORBEL={SOURCE}"), "")


if __name__ == "__main__":
    unittest.main()
