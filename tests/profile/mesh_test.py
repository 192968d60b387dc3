#!/usr/bin/env python3
"""The advice on real runs of the mesh examples, as docs/profile-walk.md tells of it.

usage: mesh_test.py BIN
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

FAULTY = Path(__file__).resolve().parents[2] / "examples/mesh.cpp"
programs = Path()


def line_with(text: str) -> int:
    [number] = [number for number, line in enumerate(FAULTY.read_text().splitlines(), 1) if text in line]
    return number


def figures_of(example: str, steps: int) -> Any:
    with tempfile.TemporaryDirectory(prefix="corbel-test-") as folder:
        def corbel(*words: str) -> bytes:
            return subprocess.run([programs / "corbel", *words], env={**os.environ, "CORBEL_RUN_DIR": folder + "/run"},
                                  stdout=subprocess.PIPE, check=True, timeout=100).stdout
        corbel("run", "-n", "2", "--workers", "1", "--transport", "ofi", "--profile", folder + "/mesh.json",
               str(programs / example), str(steps))
        return json.loads(corbel("report", "--json", folder + "/mesh.json"))


class Mesh(unittest.TestCase):
    def test_the_faulty_one_gets_both_pieces_of_advice_and_no_other(self) -> None:
        advice = figures_of("mesh", 1000)["advice"]
        self.assertEqual(sorted((each["kind"], each["variable"], Path(each["file"]).name, each["line"])
                                for each in advice),
                         [("hoist", "inflow", FAULTY.name, line_with('"inflow"')),
                          ("replicate", "conductivity", FAULTY.name, line_with("anywhere.get("))])

    def test_the_fixed_one_gets_none(self) -> None:
        figures = figures_of("mesh_fixed", 3000)
        self.assertEqual(figures["advice"], [])
        self.assertIn("inflow", [each["name"] for each in figures["variables"] if each["exclusive"] > 0])


if __name__ == "__main__":
    programs = Path(sys.argv.pop(1))
    # On one core, any other load slows both locales alike, and so makes no loop uneven.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    unittest.main()
