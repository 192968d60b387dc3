#!/usr/bin/env python3
"""Runs clang-tidy on the given files, from the root of the checkout, and remembers which were clean.

A verdict is keyed on clang-tidy's version, its configuration, the flags, and the contents of the file and of all that
it includes. The paths of the checkout and the build are left out, so another clone finds the same verdicts.

Nearly all of clang-tidy's time goes to the libraries' headers, so the files of one target are checked as one.
The groups never depend on the cache, so neither do the findings.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path

CONFIG = ".clang-tidy"
TIDY = "clang-tidy-19"
COMPILER = "clang++-19"
SCANNER = "clang-scan-deps-19"
KEEP_SECONDS = 30 * 24 * 3600


@dataclass
class Unit:
    """A file, with each way in which the build compiles it."""

    file: Path
    commands: list[list[str]]
    target: str | None = None
    inputs: set[Path] = field(default_factory=set)  # empty if the scan failed; it is then never cached


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "corbel" / "tidy"


def meaningful_flags(command: str) -> list[str]:
    """Drops what differs between builds and changes no finding."""
    words = shlex.split(command)
    output = words.index("-o")
    del words[output:output + 2]
    return [word for word in words if not re.match(r"-f(macro|debug)-prefix-map=|-g\d?$", word)]


def read_units(build: Path) -> dict[Path, Unit]:
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        target = re.search(r"CMakeFiles/([^/]+)\.dir/", entry["command"])
        unit = units.setdefault(file, Unit(file, [], target[1] if target else None))
        if (flags := meaningful_flags(entry["command"])) not in unit.commands:
            unit.commands.append(flags)
    return units


def default_command(file: Path) -> list[str]:
    """For a file that the build does not compile, such as a program that a test builds against an install."""
    language = ["cc", "-xc", "-std=c11"] if file.suffix in (".c", ".h") else ["c++", "-xc++", "-std=c++20"]
    header = ["-Wno-pragma-once-outside-header", "-Wno-unused"] if file.suffix in (".h", ".hpp") else []
    return ["/usr/bin/" + language[0], *language[1:], "-Wall", "-Wextra", "-Wconversion", "-Wshadow", *header,
            f"-I{Path.cwd()}", f"-I{Path.cwd()}/include", "-c", str(file)]


def write_database(units: list[Unit], build: Path, folder: Path) -> Path:
    path = folder / "compile_commands.json"
    path.write_text(json.dumps([{"directory": str(build), "file": str(unit.file), "arguments": command}
                                for unit in units for command in unit.commands]))
    return path


@functools.cache
def resolved(build: Path, name: str) -> Path:
    return (build / name).resolve()


def find_inputs(units: list[Unit], build: Path, folder: Path, jobs: int) -> None:
    if not units:
        return
    database = write_database(units, build, folder)
    # What the scanner cannot read, clang-tidy cannot either, and it says why.
    scan = subprocess.run([SCANNER, f"-compilation-database={database}", "-format=experimental-full", "-j", str(jobs)],
                          capture_output=True, text=True, check=False)
    if not scan.stdout:
        print(f"{SCANNER} found no includes, so no verdict is kept:\n{scan.stderr}", file=sys.stderr)
    scanned: dict[Path, list[list[str]]] = {}
    for translation_unit in json.loads(scan.stdout or "{}").get("translation-units", []):
        for command in translation_unit["commands"][:1]:
            scanned.setdefault(resolved(build, command["input-file"]), []).append(command["file-deps"])
    for unit in units:
        if len(lists := scanned.get(unit.file, [])) == len(unit.commands):
            unit.inputs = {resolved(build, name) for names in lists for name in names}


def plan(files: list[Path], build: Path, folder: Path, jobs: int) -> list[Unit]:
    """A header is checked through the files that include it, and on its own if none does."""
    built = read_units(build)
    headers = [file for file in files if file.suffix in (".h", ".hpp")]
    units = [built.get(file) or Unit(file, [default_command(file)]) for file in files if file not in headers]
    find_inputs(units, build, folder, jobs)
    reached = {path for unit in units for path in unit.inputs}
    alone = [Unit(header, [default_command(header)]) for header in headers if header not in reached]
    find_inputs(alone, build, folder, jobs)
    return units + alone


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def tidy_version() -> str:
    # The later lines name this machine's processor.
    return subprocess.run([TIDY, "--version"], capture_output=True, text=True, check=True).stdout.splitlines()[0]


def group_by_target(units: list[Unit]) -> list[list[Unit]]:
    groups: dict[object, list[Unit]] = {}
    for unit in sorted(units, key=lambda unit: unit.file):
        joins = unit.target and unit.inputs and unit.file.suffix == ".cpp" and len(unit.commands) == 1
        # The last word of a command is the file.
        groups.setdefault((unit.target, *unit.commands[0][:-1]) if joins else unit.file, []).append(unit)
    return list(groups.values())


def inputs_of(group: list[Unit]) -> set[Path]:
    return {path for unit in group for path in unit.inputs}


def verdict_path(group: list[Unit], build: Path) -> Path:
    def portable(text: str) -> str:
        return text.replace(str(build), "BUILD").replace(str(Path.cwd()), "ROOT")

    parts = [tidy_version(), *(portable(shlex.join(command)) for unit in group for command in unit.commands),
             *sorted(f"{portable(str(path))} {digest_of(path)}" for path in [Path(CONFIG), *inputs_of(group)])]
    return cache_folder() / hashlib.sha256("\n".join(parts).encode()).hexdigest()


def as_one(group: list[Unit], folder: Path) -> Unit:
    if len(group) == 1:
        return group[0]
    # The static analyzer looks into included source files only if the main file has this name.
    file = folder / "UnifiedSource.cpp"
    file.write_text("".join(f'#include "{unit.file}"  // NOLINT(bugprone-suspicious-include)\n' for unit in group))
    return Unit(file, [[*group[0].commands[0][:-1], str(file)]])


def compilable_parts(group: list[Unit], build: Path, folder: Path) -> list[list[Unit]]:
    """Private names of two files may clash or shadow each other. The files that the compiler blames are set apart."""
    if len(group) == 1:
        return [group]
    trial = subprocess.run([COMPILER, *as_one(group, folder).commands[0][1:], "-fsyntax-only", "-ferror-limit=0",
                            "-Werror", "-Wno-unknown-warning-option", "-Wno-unused-command-line-argument"],
                           cwd=build, capture_output=True, text=True, errors="replace", check=False)
    for kind in ("error", "note"):
        blamed = {resolved(build, name) for name in re.findall(rf"(?m)^(.+?):\d+:\d+: {kind}:", trial.stderr)}
        kept = [unit for unit in group if unit.file not in blamed]
        if len(kept) < len(group):
            break
    else:
        # It compiles, or a header is at fault and splitting would not help.
        return [group]
    if not kept:
        kept = group[:len(group) // 2]
    rest = [unit for unit in group if unit not in kept]
    return compilable_parts(kept, build, folder) + compilable_parts(rest, build, folder)


def findings_in(part: list[Unit], build: Path, folder: Path) -> str:
    unit = as_one(part, folder)
    write_database([unit], build, folder)
    tidy = subprocess.run([TIDY, "--quiet", f"--config-file={CONFIG}", "-p", str(folder), str(unit.file)],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False)
    if tidy.returncode == 0:
        return ""
    text = re.sub(r"(?m)^\d+ (warning|error)s? .*generated\.\n", "", tidy.stdout).rstrip()
    return "\n" + (text or f"{TIDY} ended with status {tidy.returncode}")


def check(group: list[Unit], build: Path, verdict: Path) -> tuple[bool, str]:
    """Whether the group is clean, and what to print."""
    started = time.time()
    with tempfile.TemporaryDirectory() as folder:
        parts = compilable_parts(group, build, Path(folder))
        findings = "".join(findings_in(part, build, Path(folder)) for part in parts)
    # A file that was edited since it was hashed is not the one that the key describes.
    inputs = inputs_of(group)
    if not findings and inputs and all(digest_of(path) == digest_of.__wrapped__(path) for path in inputs):
        verdict.touch()
    name = os.path.relpath(group[0].file)
    if len(group) > 1:
        name = f"{group[0].target}: {len(group)} files as {len(parts)}"
    return not findings, f"{name} ({time.time() - started:.0f} s){findings}"


def forget_unused_verdicts() -> None:
    for verdict in cache_folder().iterdir():
        if verdict.stat().st_mtime < time.time() - KEEP_SECONDS:
            verdict.unlink(missing_ok=True)


def run(files: list[Path], build: Path, folder: Path, jobs: int) -> int:
    cache_folder().mkdir(parents=True, exist_ok=True)
    groups = group_by_target(plan(files, build, folder, jobs))
    pending = []
    for group in groups:
        verdict = verdict_path(group, build)
        if inputs_of(group) and verdict.exists():
            verdict.touch()
        else:
            pending.append((group, verdict))
    # The heaviest go first, so that no core ends up alone with one.
    pending.sort(key=lambda item: -sum(len(unit.inputs) for unit in item[0]))

    failures = 0
    pool = ThreadPoolExecutor(jobs)
    try:
        checks = [pool.submit(check, group, build, verdict) for group, verdict in pending]
        for count, done in enumerate(as_completed(checks), start=1):
            clean, text = done.result()
            failures += not clean
            print(f"[{count}/{len(pending)}] {text}", flush=True)
    finally:
        pool.shutdown(cancel_futures=True)
    forget_unused_verdicts()
    print(f"clang-tidy: {len(pending)} checked, {len(groups) - len(pending)} known clean, {failures} with findings")
    return 1 if failures else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("build", type=Path, help="a build folder with compile_commands.json")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    for path in [arguments.build / "compile_commands.json", *arguments.files]:
        if not path.is_file():
            parser.error(f"there is no file {path}")
    with tempfile.TemporaryDirectory() as folder:
        return run([file.resolve() for file in arguments.files], arguments.build.resolve(), Path(folder),
                   max(1, arguments.jobs))


if __name__ == "__main__":
    sys.exit(main())
