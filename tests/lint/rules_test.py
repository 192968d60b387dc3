#!/usr/bin/python3
"""Runs every rule once on cases/all.cc, and compares what is found with the comments there."""

import re
import unittest
from pathlib import Path

from lint_support import FINDING, Finding, findings, lint

CASES = Path(__file__).resolve().parent / "cases"
EXPECTATION = re.compile(r"finds ([\w-]+) `([^`]+)`")


def expected() -> list[Finding]:
    return [Finding(file.name, number, line.index(mark[2]) + 1, mark[1])
            for file in CASES.glob("*.inc")
            for number, line in enumerate(file.read_text().splitlines(), 1)
            for mark in EXPECTATION.finditer(line)]


def described(found: set[Finding]) -> str:
    return "".join(f"\n{each.file}:{each.line}:{each.column}: {each.rule}: "
                   + (CASES / each.file).read_text().splitlines()[each.line - 1].strip() for each in sorted(found))


class Rules(unittest.TestCase):
    printed: str

    @classmethod
    def setUpClass(cls) -> None:
        # With an empty database the command supplies Corbel's headers itself.
        result = lint(CASES, "-p", "no_commands.json", "all.cc", "--", "-fopenmp")
        assert result.returncode == 1, result.stderr
        cls.printed = result.stdout

    def test_each_fault_is_found_at_its_line_and_column(self) -> None:
        missed = set(expected()) - set(findings(self.printed))
        self.assertFalse(bool(missed), described(missed))

    def test_no_near_miss_is_reported(self) -> None:
        false_alarms = set(findings(self.printed)) - set(expected())
        self.assertFalse(bool(false_alarms), described(false_alarms))

    def test_each_rule_has_faults_and_near_misses_and_is_in_the_manual(self) -> None:
        rules = [line.split()[0] for line in lint(CASES, "--list").stdout.splitlines()]
        self.assertEqual(set(rules), {each.rule for each in expected()})
        manual = (CASES.parents[2] / "docs/lint.md").read_text()
        for rule in rules:
            self.assertIn("near_misses(", (CASES / f"{rule}.inc").read_text())
            self.assertTrue(f"\n| `{rule}` " in manual, rule)

    def test_each_message_is_filled_in_and_has_a_remedy(self) -> None:
        for each in FINDING.finditer(self.printed):
            self.assertRegex(each[5], r"\. [A-Z].*\.$")
            self.assertNotRegex(each[5], r"`\{\w+\}`")
            self.assertEqual(each[4], "note" if each[6] == "indirection" else "warning")

    def test_a_message_quotes_the_source_even_in_a_macro(self) -> None:
        self.assertIn("the chain `p->grid->nodes->x`,", self.printed)
        self.assertRegex(self.printed, r"all write to `sum`.*\n.* sum -= 1;.*\n +\|     \^~~~~~~~\n")

    def test_a_fault_in_a_called_function_shows_the_calls(self) -> None:
        story = self.printed[self.printed.index("kernel-allocation.inc:3:"):].splitlines()[3:12:3]
        self.assertEqual([line.split(":")[1] for line in story], ["4", "5", "16"])
        self.assertTrue(all(line.endswith("note: reached through this call") for line in story), story)


if __name__ == "__main__":
    unittest.main()
