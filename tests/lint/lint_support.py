"""What the tests of `corbel lint` share. CORBEL_COMMAND names the command, and CLANG_QUERY may name the tool."""

import os
import re
import subprocess
from pathlib import Path
from typing import NamedTuple

CORBEL = os.environ["CORBEL_COMMAND"]
TOOL = os.environ.get("CLANG_QUERY")
FINDING = re.compile(r"^(.+):(\d+):(\d+): (warning|note): (.*) \[([\w-]+)\]$", re.MULTILINE)


class Finding(NamedTuple):
    file: str
    line: int
    column: int
    rule: str


def lint(folder: Path, *words: str, path: str | None = None) -> subprocess.CompletedProcess[str]:
    tool = ["--clang-query", TOOL] if TOOL and path is None and "--clang-query" not in words else []
    return subprocess.run([CORBEL, "lint", *tool, *words], cwd=folder, capture_output=True, text=True, timeout=280,
                          env={**os.environ, "PATH": os.environ["PATH"] if path is None else path})


def findings(printed: str) -> list[Finding]:
    return [Finding(each[1], int(each[2]), int(each[3]), each[6]) for each in FINDING.finditer(printed)]
