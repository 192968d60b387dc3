#!/usr/bin/env python3
"""Runs GCC's own coarray tests on Corbel, at 1, 2 and 4 images and on both transports, and beside it on OpenCoarrays.

The exit status is 1 if a result of Corbel's is not the expected one: a pass, or what the table of exceptions in
docs/conformance.md says. OpenCoarrays' results are only shown.
"""

import argparse
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from bench import environment_for, stop

CORBEL, PEER = "Corbel", "OpenCoarrays"
IMAGES = (1, 2, 4)
FOLDER_IN_ARCHIVE = "*/gcc/testsuite/gfortran.dg/coarray/*"
COMPILE_LIMIT_SECONDS = 300

PASSES, FAILS, HANGS, UNBUILT = "pass", "fail", "hang", "unbuilt"
# What the table of exceptions may say, and the results that each allows. None allows a test that cannot be built.
ALLOWED = {"fails": {FAILS}, "hangs": {HANGS}, "races": {PASSES, FAILS}}

DIRECTIVE = re.compile(r"\{\s*(dg-[a-z-]+)\s+(.*)\}")
QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
# These judge the compiler's messages and dumps, on which the library has no influence.
ABOUT_THE_COMPILER = {"dg-final", "dg-warning", "dg-bogus", "dg-prune-output"}
# GCC's tests fail with `stop N`. If one image of several does that, a launcher may still exit with 0.
STOP_CODE = re.compile(r"^(ERROR STOP|STOP [1-9])", re.MULTILINE)


@dataclass
class Test:
    source: Path
    options: list[str] = field(default_factory=list)
    more_sources: list[Path] = field(default_factory=list)
    should_fail: bool = False
    output: str = ""  # a regular expression


@dataclass(frozen=True)
class Column:
    runtime: str
    images: int
    transport: str = ""

    def __str__(self) -> str:
        return f"{self.images} {self.transport}".strip()


@dataclass(frozen=True)
class Result:
    verdict: str
    reason: str = ""
    output: str = ""


Results = dict[str, dict[Column, Result]]
Exceptions = dict[tuple[str, int], str]  # from a test's name and a number of images to a key of ALLOWED


def unpacked(archive: Path, work: Path) -> Path:
    """The folder of GCC's coarray tests. Unpacking takes some seconds, so it is kept for the same archive."""
    if not archive.is_file():
        sys.exit(f"conformance: there is no {archive}. Install gcc-12-source, or name GCC's sources with --archive.")
    about = archive.stat()
    folder = work / f"{archive.name}-{about.st_size}-{about.st_mtime_ns}"
    if not folder.is_dir():
        work.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=work) as partial:
            command = ["tar", "-xf", str(archive), "-C", partial, "--wildcards", FOLDER_IN_ARCHIVE]
            if subprocess.run(command, check=False).returncode != 0:
                sys.exit(f"conformance: {archive} is no archive with a folder {FOLDER_IN_ARCHIVE}")
            next(Path(partial).glob(FOLDER_IN_ARCHIVE)).parent.rename(folder)
    return folder


def tcl_string(quoted: str) -> str:
    return re.sub(r"\\(.)", lambda escape: {"n": "\n", "r": "\r", "t": "\t"}.get(escape[1], escape[1]), quoted)


def read_test(source: Path) -> Test | None:
    """None unless it is marked `dg-do run`. A directive that is not understood is refused, never passed over."""
    directives = [(name, rest.strip()) for name, rest in DIRECTIVE.findall(source.read_text(errors="replace"))]
    if not any(name == "dg-do" and rest.startswith("run") for name, rest in directives):
        return None
    test = Test(source)
    for name, rest in directives:
        if name in ABOUT_THE_COMPILER or (name, rest) == ("dg-do", "run"):
            continue
        # Anything after the string would select targets.
        quoted = QUOTED.fullmatch(rest)
        if quoted and name in ("dg-options", "dg-additional-options"):
            test.options += shlex.split(tcl_string(quoted[1]))
        elif quoted and name == "dg-additional-sources":
            test.more_sources += [source.parent / other for other in quoted[1].split()]
        elif quoted and name == "dg-shouldfail":
            test.should_fail = True
        elif quoted and name == "dg-output":
            test.output += tcl_string(quoted[1])
        else:
            sys.exit(f"conformance: {source.name} has a directive that this runner lacks: {name} {rest}")
    return test


def read_exceptions(page: Path, names: set[str]) -> Exceptions:
    """From the rows of the page's table under "## Exceptions": test, images, result, cause."""
    section = page.read_text().partition("\n## Exceptions\n")[2].partition("\n## ")[0]
    exceptions: Exceptions = {}
    for row in [line for line in section.splitlines() if line.startswith("|")][2:]:
        cells = re.fullmatch(r"\| `(\S+)` \| ([24]|2, 4) \| (\w+) \| \S.* \|", row)
        if not cells or cells[3] not in ALLOWED:
            sys.exit(f"conformance: {page} has a bad exception: {row}\n"
                     f"  It should read: | `TEST` | 2, 4 or both | {' or '.join(ALLOWED)} | CAUSE |")
        if cells[1] not in names:
            sys.exit(f"conformance: {page} has an exception for {cells[1]}, which is none of the tests")
        exceptions |= {(cells[1], int(images)): cells[3] for images in cells[2].split(", ")}
    return exceptions


@dataclass(frozen=True)
class Runner:
    scratch: Path
    environment: dict[str, str]
    limit: float
    exceptions: Exceptions

    def execute(self, command: list[str], folder: Path, limit: float) -> tuple[int | None, str]:
        """The exit status, or None if the time ran out, and the output."""
        # A file, since a pipe would stay open for as long as any process that a hung job has left.
        with tempfile.TemporaryFile("w+", errors="replace") as output:
            with subprocess.Popen(command, cwd=folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=output,
                                  stderr=output, start_new_session=True) as process:
                try:
                    status = process.wait(limit)
                except subprocess.TimeoutExpired:
                    status = None
                finally:
                    if process.poll() is None:
                        stop(process)
            output.seek(0)
            return status, output.read()

    def run(self, test: Test, runtime: str, columns: list[Column]) -> dict[Column, Result]:
        folder = self.scratch / runtime / test.source.name
        folder.mkdir(parents=True)
        status, output = self.execute(compile_command(test, runtime), folder, COMPILE_LIMIT_SECONDS)
        if status != 0:
            return {column: Result(UNBUILT, "it could not be built", output) for column in columns}
        return {column: judge(test, *self.execute(launch_command(column), folder, self.limit_for(test, column)))
                for column in columns}

    def limit_for(self, test: Test, column: Column) -> float:
        """Some valid tests have 200,000 barriers. The invalid ones are short, and those that hang use up the limit."""
        return self.limit / 10 if (test.source.name, column.images) in self.exceptions else self.limit


def compile_command(test: Test, runtime: str) -> list[str]:
    # -O2 and -latomic are what GCC's own harness gives these tests.
    common = ["-O2", *test.options, str(test.source), *map(str, test.more_sources), "-o", "test", "-latomic"]
    return ["corbel", "fc", *common] if runtime == CORBEL else ["gfortran", "-fcoarray=lib", *common, "-lcaf_openmpi"]


def launch_command(column: Column) -> list[str]:
    if column.runtime == CORBEL:
        transport = "ofi" if column.transport == "ofi" else "auto"
        return ["corbel", "run", "-n", str(column.images), "--transport", transport, "--fail-on-leak", "./test"]
    # Open MPI's faster one-sided component cannot make a window for a single process.
    one_sided = "pt2pt" if column.images == 1 else "rdma"
    return ["mpirun", "-n", str(column.images), "--oversubscribe", "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
            "--mca", "osc", one_sided, "./test"]


def judge(test: Test, status: int | None, output: str) -> Result:
    if status is None:
        return Result(HANGS, "it did not end in time", output)
    if (status != 0) != test.should_fail:
        return Result(FAILS, f"it ended with status {status}{', but should fail' if test.should_fail else ''}", output)
    if not test.should_fail and STOP_CODE.search(output):
        return Result(FAILS, "an image stopped with a code", output)
    if not re.search(test.output, output, re.DOTALL):
        return Result(FAILS, f"its output lacks {test.output!r}", output)
    return Result(PASSES, "it passed", output)


def is_expected(name: str, column: Column, result: Result, exceptions: Exceptions) -> bool:
    excepted = exceptions.get((name, column.images))
    return column.runtime == PEER or result.verdict in (ALLOWED[excepted] if excepted else {PASSES})


def print_row(head: str, width: int, cells: dict[Column, str]) -> None:
    print((f"{head:<{width}}" + "".join(f"  {cell:<7}" for cell in cells.values())).rstrip(), flush=True)


def run_all(tests: list[Test], columns: list[Column], runner: Runner) -> Results:
    width = max(len(test.source.name) for test in tests) + len("passed")
    of_runtime = {column.runtime: [each for each in columns if each.runtime == column.runtime] for column in columns}
    print((" " * width + "".join(f"  {name:<{9 * len(own) - 2}}" for name, own in of_runtime.items())).rstrip())
    print_row("images", width, {column: str(column) for column in columns})
    results: Results = {}
    for test in tests:
        name = test.source.name
        results[name] = {column: result for runtime, own in of_runtime.items()
                         for column, result in runner.run(test, runtime, own).items()}
        print_row(name, width, {column: result.verdict if is_expected(name, column, result, runner.exceptions)
                                else result.verdict.upper() for column, result in results[name].items()})
    print_row(f"passed, of {len(tests)}", width,
              {column: str(sum(row[column].verdict == PASSES for row in results.values())) for column in columns})
    return results


def report_surprises(results: Results, exceptions: Exceptions) -> int:
    """Explains the first unexpected result of each test, and returns how many tests had one."""
    count = 0
    for name, row in results.items():
        column = next((each for each in row if not is_expected(name, each, row[each], exceptions)), None)
        if column is None:
            continue
        count += 1
        excepted = exceptions.get((name, column.images))
        print(f"\n{name}, {column}: {row[column].reason}" + (f"; its exception says it {excepted}" if excepted else ""))
        for line in row[column].output.splitlines()[:20]:
            print(f"  {line}")
    return count


def report_passes_of_the_peer_alone(results: Results) -> None:
    names = [name for name, row in results.items()
             if any(column.runtime == CORBEL and result.verdict != PASSES
                    and row.get(Column(PEER, column.images), result).verdict == PASSES
                    for column, result in row.items())]
    if names:
        print(f"\nPassed with {PEER} where {CORBEL} did not: {', '.join(names)}")


def parse_arguments() -> tuple[argparse.ArgumentParser, argparse.Namespace]:
    parser = argparse.ArgumentParser(prog="./dev conformance", description=__doc__, allow_abbrev=False)
    parser.add_argument("name", nargs="?", default="", metavar="NAME", help="only the tests whose name contains this")
    parser.add_argument("--no-peer", action="store_true", help=f"leave out {PEER}")
    parser.add_argument("--limit", type=float, default=150, metavar="SECONDS", help="after which a run has hung")
    parser.add_argument("--list", action="store_true", help="name the tests and run nothing")
    parser.add_argument("--archive", type=Path, default=Path("/usr/src/gcc-12/gcc-12.2.0-dfsg.tar.xz"), metavar="FILE",
                        help="GCC's sources; by default those of Debian's gcc-12-source")
    for hidden in ("--exceptions", "--build"):
        parser.add_argument(hidden, type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.limit > 0:
        parser.error("--limit must be above 0")
    return parser, arguments


def main() -> int:
    parser, arguments = parse_arguments()
    build = arguments.build.resolve()
    sources = sorted(unpacked(arguments.archive, build / "conformance").glob("*.[fF]*"))
    known = [test for test in map(read_test, sources) if test]
    exceptions = read_exceptions(arguments.exceptions, {test.source.name for test in known})
    tests = [test for test in known if arguments.name in test.source.name]
    if not tests:
        parser.error(f"no test's name contains \"{arguments.name}\"; --list names them")
    if arguments.list:
        print("\n".join(test.source.name for test in tests))
        return 0

    columns = [Column(CORBEL, images, transport) for images in IMAGES for transport in ("shm", "ofi")]
    columns += [] if arguments.no_peer else [Column(PEER, images) for images in IMAGES]
    with tempfile.TemporaryDirectory(prefix="corbel-conformance-") as scratch:
        environment = environment_for(build, f"{scratch}/run")
        for program in ["corbel", "gfortran", *([] if arguments.no_peer else ["mpirun"])]:
            if not shutil.which(program, path=environment["PATH"]):
                sys.exit(f"conformance: there is no {program} to run")
        results = run_all(tests, columns, Runner(Path(scratch), environment, arguments.limit, exceptions))

    report_passes_of_the_peer_alone(results)
    surprises = report_surprises(results, exceptions)
    print(f"\nTests with an unexpected result: {surprises}" if surprises else "\nEvery result is the expected one.")
    return 1 if surprises else 0


if __name__ == "__main__":
    # Unwinding stops the program that is running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
