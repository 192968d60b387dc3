#!/usr/bin/env python3
"""What tensor.cpp costs to build: with one kernel, or with 30 instances of a template.

usage: build_cost.py kernel|templates|size
"""

import json
import subprocess
import sys
import tempfile
import time

# CMake fills these in.
ROOT = "@PROJECT_SOURCE_DIR@"
COMPILER = ["@CMAKE_CXX_COMPILER@", *"@flags@".split()]


def build(form: str) -> tuple[float, int]:
    """The seconds that the compile takes, and the bytes of code and data that it makes."""
    with tempfile.TemporaryDirectory() as folder:
        made = f"{folder}/tensor.o"
        started = time.perf_counter()
        subprocess.run([*COMPILER, "-std=c++20", "-DNDEBUG", f"-D{form.upper()}", f"-I{ROOT}", f"-I{ROOT}/include",
                        "-c", f"{ROOT}/bench/jit/tensor.cpp", "-o", made], check=True)
        seconds = time.perf_counter() - started
        size = int(subprocess.check_output(["size", made], text=True).splitlines()[1].split()[3])
    print(f"{form}: {seconds:.1f} s, {size} bytes")
    return seconds, size


def main(what: str) -> None:
    if what == "size":
        print(json.dumps({"seconds": build("kernel")[1], "operations": build("templates")[1]}))
    else:
        print(json.dumps({"seconds": build(what)[0], "operations": 1}))


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in ("kernel", "templates", "size"):
        sys.exit(__doc__)
    main(sys.argv[1])
