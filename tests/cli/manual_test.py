"""The manual page and the command's help name the same commands, options and variables.

usage: manual_test.py BUILD    the build folder, which has bin/corbel and the page
"""

import re
import subprocess
import sys
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1))
PAGE = BUILD / "share/man/man1/corbel.1"
OPTION = re.compile(r"(?<![\w-])--?[a-z][a-z-]*")
VARIABLE = re.compile(r"CORBEL_[A-Z_]+")


def corbel(*words: str) -> str:
    return subprocess.run([BUILD / "bin/corbel", *words], capture_output=True, text=True, timeout=60, check=True).stdout


def options_in_help(text: str) -> set[str]:
    """From the first column, since a description may mention other options."""
    return {name for names in re.findall(r"^ {1,10}(-\S+(?: +--\S+)?)", text, re.M) for name in OPTION.findall(names)}


def options_in_page(text: str) -> set[str]:
    return {name for tag in re.findall(r"^\.TP\n(.*)", text, re.M) for name in OPTION.findall(tag)}


class ManualTest(unittest.TestCase):
    def setUp(self) -> None:
        self.text = re.sub(r"\\f[BIR]", "", PAGE.read_text()).replace("\\-", "-")
        # A command takes its own options, and those that stand before the first command of its section.
        self.options: dict[str, set[str]] = {}
        for section in self.text.split("\n.SH ")[1:]:
            shared, *commands = section.split("\n.SS corbel ")
            if shared.startswith("OPTIONS\n"):
                self.general = options_in_page(shared)
            for command in commands:
                self.options[command.split()[0]] = options_in_page(shared) | options_in_page(command)
        self.options["info"] |= self.options["run"]

        listed = re.split(r"(?i)subcommands:\n", corbel("--help"))[1].split("\n\n")[0]
        self.commands = re.findall(r"^  (\w+)", listed, re.M)
        # The help of `fc` is gfortran's, and a build without the agent has none for the agent's commands.
        has_agent = (BUILD / "libexec/corbel/corbel-watch").exists()
        own = ["run", "info", "report", "lint", "completion"]
        self.helps = {name: corbel(name, "--help") for name in (self.commands if has_agent else own) if name != "fc"}

    def test_has_each_command(self) -> None:
        self.assertCountEqual(self.options, self.commands)

    def test_has_each_option_under_its_command(self) -> None:
        self.assertEqual(self.general, options_in_help(corbel("--help")))
        for name, text in self.helps.items():
            with self.subTest(name):
                self.assertEqual(self.options[name] | {"-h", "--help"}, options_in_help(text))

    def test_has_each_variable(self) -> None:
        of_options = options_in_help(self.helps["run"]) - {"-h", "--help", "-n"}
        wanted = {"CORBEL_" + name[2:].upper().replace("-", "_") for name in of_options}
        wanted |= set(VARIABLE.findall("".join(self.helps.values())))
        self.assertEqual(wanted - set(VARIABLE.findall(self.text)), set())

    def test_has_the_version_of_the_command(self) -> None:
        self.assertIn(f'"{corbel("--version").strip().capitalize()}"', self.text)

    def test_formats_without_warnings(self) -> None:
        done = subprocess.run(["mandoc", "-T", "lint", "-W", "warning", PAGE], capture_output=True, text=True,
                              timeout=60, check=False)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))


if __name__ == "__main__":
    unittest.main()
