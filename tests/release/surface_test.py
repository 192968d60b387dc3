#!/usr/bin/python3
"""Whatever a release promised still holds; and the checks notice each kind of break, and allow each kind of growth."""

import shutil
import tempfile
import unittest
from pathlib import Path

import c_abi
import surface
from surface import SOURCE

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.txt"))


def promised(release: Path, *kinds: str) -> set[str]:
    return {line for line in (release / "surface.txt").read_text().splitlines() if line.startswith(kinds or "")}


class Case(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="corbel-test-")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)


class Releases(Case):
    def test_every_promise_is_kept(self) -> None:
        now = surface.promises(self.scratch)
        self.assertTrue(RELEASES)
        for release in RELEASES:
            self.assertEqual(sorted(promised(release) - now), [], f"release {release.name} promised these")
            self.assertEqual(c_abi.incompatibilities(release / "libcorbel.abi", SOURCE / "include", self.scratch), "")

    def test_the_library_exports_just_what_the_headers_declare(self) -> None:
        declared = {each.split("(")[0].split()[-1] for each in c_abi.functions(SOURCE / "include")}
        exported = {line.split()[2].split("@")[0] for line in surface.of_libraries() if " libcorbel.so" in line}
        self.assertEqual(declared, exported)


class Checks(Case):
    def edited(self, folder: str, name: str, old: str, new: str) -> Path:
        copy = Path(shutil.copytree(SOURCE / folder, self.scratch / folder, dirs_exist_ok=True))
        text = (copy / name).read_text()
        self.assertIn(old, text)
        (copy / name).write_text(text.replace(old, new, 1))
        return copy

    def test_changes_to_the_c_headers(self) -> None:
        # The header, the edit, and whether abidiff and the list of promises object.
        for name, old, new, expected in [
            ("memory.h", "  uint64_t limit;\n", "  uint64_t limit;\n  uint64_t added;\n", (False, False)),
            ("job.h", "#endif", "CORBEL_API int corbel_added(void) CORBEL_NOEXCEPT;\n#endif", (False, False)),
            ("job.h", "CORBEL_API int corbel_here(void) CORBEL_NOEXCEPT;", "", (True, True)),
            ("job.h", "int corbel_here(void)", "int corbel_here(int added)", (True, True)),
            ("task.h", "opaque[12]", "opaque[13]", (True, True)),
            ("comm.h", "  ptrdiff_t source_stride;\n", "  ptrdiff_t source_stride;\n  int added;\n", (True, False)),
            ("domain.h", "CORBEL_MAX_RANK = 6", "CORBEL_MAX_RANK = 7", (True, True)),
            ("status.h", "CORBEL_TIMED_OUT = -10", "CORBEL_TIMED_OUT = -30", (False, True)),
            ("gptr.h", "corbel_gptr from, corbel_gptr to", "corbel_gptr to, corbel_gptr from", (False, True)),
        ]:
            with self.subTest(new or old):
                include = self.edited("include", f"corbel/abi/{name}", old, new)
                words = c_abi.incompatibilities(RELEASES[0] / "libcorbel.abi", include, self.scratch)
                lost = promised(RELEASES[0], "function", "constant", "type", "field") - c_abi.promises(include,
                                                                                                       self.scratch)
                self.assertEqual((bool(words), bool(lost)), expected, (words, lost))

    def test_changes_to_the_service(self) -> None:
        for old, new, breaks in [("uint32 pid = 2;", "uint32 pid = 2; bool added = 99;", False),
                                 ("uint32 pid = 2;", "uint32 pid = 99;", True),
                                 ("uint32 pid = 2;", "string pid = 2;", True),
                                 ("uint32 pid = 2;", "uint32 process = 2;", True),
                                 ("optional uint32 locale = 2;", "uint32 locale = 2;", True),
                                 ("STATE_KILLED = 5;", "", True),
                                 ("(stream Report)", "(Report)", True)]:
            with self.subTest(new or old):
                now = surface.of_service(self.edited("agent", "agent.proto", old, new) / "agent.proto", self.scratch)
                self.assertEqual(bool(promised(RELEASES[0], "proto") - now), breaks)


if __name__ == "__main__":
    unittest.main()
