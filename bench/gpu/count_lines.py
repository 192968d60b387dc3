#!/usr/bin/env python3
"""Prints the lines of code of each program at each level, as a table: those that are neither blank nor comments.

A form is its own header, with its kernels and the support code that it includes. What every form needs is left out:
the inputs, the arrays that hold them, the check and the timing.
"""

import re
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
PROGRAMS = {"stream": "STREAM", "black_scholes": "Black-Scholes", "matmul": "matrix multiplication",
            "logistic": "logistic regression"}
LEVELS = ["raw", "low", "middle", "hybrid", "high"]
LEFT_OUT = {"problem.hpp", "arrays.hpp"}
INCLUDE = re.compile(r'^#include "bench/gpu/(.+)"', re.MULTILINE)


def files_of(header: Path) -> set[Path]:
    included = [FOLDER / name for name in INCLUDE.findall(header.read_text())]
    return {header}.union(*(files_of(each) for each in included if each.name not in LEFT_OUT))


def lines_of(file: Path) -> int:
    return sum(1 for line in map(str.strip, file.read_text().splitlines()) if line and not line.startswith("//"))


def cell(header: Path) -> str:
    """All its lines, and in brackets those that are not in support/."""
    files = files_of(header)
    return f"{sum(map(lines_of, files))} ({sum(lines_of(file) for file in files if file.parent == header.parent)})"


def main() -> None:
    print(f"| Program | {' | '.join(LEVELS)} |\n|---|{'---|' * len(LEVELS)}")
    for folder, title in PROGRAMS.items():
        print(f"| {title} | {' | '.join(cell(FOLDER / folder / f'{level}.hpp') for level in LEVELS)} |")


if __name__ == "__main__":
    main()
