#!/usr/bin/env python3
"""Times Corbel against its peers: each row's programs run in turn, for several rounds.

Each round gives a peer's time over Corbel's, so above 1 is ahead. A row's ratio is the median of those, for the peer
that does best. The exit status is 1 if a program failed or gave a wrong result; a ratio below its "must" is only
marked, since a busy machine can cause that.
"""

import argparse
import json
import math
import os
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bench_chart

CORBEL = "Corbel"
RUN_LIMIT_SECONDS = 120
TRIES_OF_A_PEER_THAT_HANGS = 3

# The peers at their best on two cores, and kept off the network.
PEER_SETTINGS = {
    "OMP_NUM_THREADS": "2", "OMP_PROC_BIND": "close", "OMP_PLACES": "cores", "OMP_WAIT_POLICY": "active",
    "OMP_STACKSIZE": "8M", "POCL_AFFINITY": "1",
    "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_oob_tcp_if_include": "lo", "UCX_TLS": "sm,self",
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "IPATH_NO_BACKTRACE": "1",
}


class RunFailed(Exception):
    pass


class RunHung(RunFailed):
    pass


@dataclass(frozen=True)
class Row:
    """One [[row]] of a rows.toml; docs/developing.md describes the fields."""

    name: str
    title: str
    unit: str
    corbel: str
    must: float = 0
    must_of_each_case: float = 0
    aim: float | str | None = None
    peers: dict[str, str] = field(default_factory=dict)
    shown: dict[str, str] = field(default_factory=dict)
    budget: dict[str, Any] | None = None
    memory: dict[str, Any] | None = None
    cores: int | None = None
    timed_whole: bool = False
    most_rounds: int | None = None
    peer_hangs_after: float | None = None

    def commands(self) -> dict[str, str]:
        return {CORBEL: self.corbel, **self.peers, **self.shown}


@dataclass(frozen=True)
class Mean:
    """One [[mean]] of a rows.toml: the geometric mean of some rows' ratios."""

    name: str
    of: list[str]
    must: float
    aim: float | None = None


@dataclass(frozen=True)
class Sample:
    seconds: float  # of one operation; with cases, the geometric mean of theirs
    peak_resident: int
    cases: dict[str, float] = field(default_factory=dict)


def read_rows(folder: Path) -> tuple[list[Row], list[Mean]]:
    rows, means = [], []
    for path in sorted(folder.glob("*/rows.toml")):
        try:
            tables = tomllib.loads(path.read_text())
            rows += [Row(**fields) for fields in tables["row"]]
            means += [Mean(**fields) for fields in tables.get("mean", [])]
        except (tomllib.TOMLDecodeError, KeyError, TypeError) as error:
            sys.exit(f"bench: {path} is not a list of rows: {error}")
    for row in rows:
        if not row.peers and not row.budget:
            sys.exit(f"bench: the row {row.name} has neither peers nor a budget")
    for mean in means:
        if not mean.of or not set(mean.of) <= {row.name for row in rows}:
            sys.exit(f"bench: the mean {mean.name} must be of rows that exist")
    return rows, means


def stop(process: subprocess.Popen[Any]) -> None:
    """Asks first, since a launcher must end processes that are outside its group."""
    os.killpg(process.pid, signal.SIGTERM)
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)


def confined_to(cores: int | None) -> list[str]:
    """The start of a command that may use one CPU of each of that many cores."""
    if cores is None:
        return []
    cpu_of_core: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cpu_of_core.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return ["taskset", "--cpu-list", ",".join(map(str, list(cpu_of_core.values())[:cores]))]


def run_once(row: Row, command: str, environment: dict[str, str], limit: float = RUN_LIMIT_SECONDS) -> Sample:
    arguments = confined_to(row.cores) + shlex.split(command)
    started = time.perf_counter()
    try:
        process = subprocess.Popen(arguments, env=environment, stdin=subprocess.DEVNULL, text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
    except OSError as error:
        raise RunFailed(f"`{command}` did not start: {error.strerror}") from error
    with process:
        try:
            out, err = process.communicate(timeout=limit)
            seconds = time.perf_counter() - started
        except subprocess.TimeoutExpired as error:
            raise RunHung(f"`{command}` did not end in {limit:g} s") from error
        finally:
            if process.poll() is None:
                stop(process)
    if process.returncode != 0:
        raise RunFailed(f"`{command}` ended with status {process.returncode}: {err.strip()}")
    if row.timed_whole:
        return Sample(seconds, 0)
    try:
        fields = json.loads(out.splitlines()[-1])
        peak = fields["peak_resident"] if row.memory else fields.get("peak_resident", 0)
        if "cases" in fields:
            cases = dict(fields["cases"])
            return Sample(statistics.geometric_mean(cases.values()), peak, cases)
        if fields["seconds"] <= 0 or fields["operations"] <= 0:
            raise ValueError
        return Sample(fields["seconds"] / fields["operations"], peak)
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise RunFailed(f"`{command}` printed no measurement: {out.strip()!r}") from error


def run_program(row: Row, name: str, environment: dict[str, str]) -> Sample:
    """A peer that is known to hang now and then gets another try, and its lost time is not held against it."""
    command = row.commands()[name]
    if name == CORBEL or row.peer_hangs_after is None:
        return run_once(row, command, environment)
    for _ in range(TRIES_OF_A_PEER_THAT_HANGS - 1):
        try:
            return run_once(row, command, environment, row.peer_hangs_after)
        except RunHung as error:
            print(f"  {error}; running it again", flush=True)
    return run_once(row, command, environment, row.peer_hangs_after)


def running_order(row: Row, samples: dict[str, list[Sample]]) -> list[str]:
    """Corbel runs between the two peers that are fastest so far, since a machine's speed drifts and jumps."""
    peers = sorted(row.peers, key=lambda name: statistics.median([each.seconds for each in samples[name]] or [0]))
    return [*reversed(peers[1::2]), CORBEL, *peers[::2], *row.shown]


def measure(row: Row, rounds: int, environment: dict[str, str]) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {name: [] for name in row.commands()}
    for number in range(min(rounds, row.most_rounds or rounds)):
        # Every other round runs backwards, so no program always follows another.
        for name in running_order(row, samples)[::-1 if number % 2 else 1]:
            samples[name].append(run_program(row, name, environment))
    return samples


def summarise(samples: list[Sample]) -> dict[str, Any]:
    times = [sample.seconds for sample in samples]
    median = statistics.median(times)
    return {"seconds": median, "spread": (max(times) - min(times)) / median, "rounds": times,
            "peak_resident": statistics.median_low(sample.peak_resident for sample in samples)}


def median_ratio(ratios: list[float]) -> float:
    """Of logarithms, so that halfway between 1/2 and 2 is 1, whichever program is on top."""
    return math.sqrt(statistics.median_low(ratios) * statistics.median_high(ratios))


def judge_cases(samples: dict[str, list[Sample]], peer: str) -> dict[str, dict[str, Any]]:
    names = samples[CORBEL][0].cases.keys()
    if any(sample.cases.keys() != names for taken in samples.values() for sample in taken):
        raise RunFailed("its programs do not all report the same cases")
    return {name: {"ratio": median_ratio([theirs.cases[name] / ours.cases[name]
                                          for theirs, ours in zip(samples[peer], samples[CORBEL])]),
                   "seconds": {program: statistics.median(sample.cases[name] for sample in taken)
                               for program, taken in samples.items()}}
            for name in names}


def judge(row: Row, samples: dict[str, list[Sample]]) -> dict[str, Any]:
    """Compares runs of one round only. Where a machine has two speeds, two medians may land on different ones, but the
    rounds in which it changed speed err both ways, and leave those in which it did not in the middle."""
    programs = {name: summarise(taken) for name, taken in samples.items()}
    own = programs[CORBEL]["rounds"]
    rivals = {name: programs[name]["rounds"] for name in row.peers}
    if row.budget:
        rivals[row.budget["name"]] = [row.budget.get("bytes") or row.budget["seconds"]] * len(own)
    ratios = {name: [theirs / ours for theirs, ours in zip(times, own)] for name, times in rivals.items()}
    peer = min(ratios, key=lambda name: median_ratio(ratios[name]))
    ratio = median_ratio(ratios[peer])
    result: dict[str, Any] = {
        "name": row.name, "peer": peer, "ratio": ratio, "must": row.must, "aim": row.aim, "unit": row.unit,
        "met": ratio >= row.must, "round_ratios": ratios[peer], "programs": programs}
    if peer in samples and (cases := judge_cases(samples, peer)):
        result |= {"cases": cases, "must_of_each_case": row.must_of_each_case}
        result["met"] &= all(case["ratio"] >= row.must_of_each_case for case in cases.values())
    if row.memory:
        times = programs[CORBEL]["peak_resident"] / programs[row.memory["peer"]]["peak_resident"]
        result["memory"] = {**row.memory, "ratio": times, "met": times <= row.memory["most"]}
    return result


def judge_means(means: list[Mean], results: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Only those whose rows have all been measured: the mean of some is another figure."""
    ratios = {result["name"]: result["ratio"] for result in results if "error" not in result}
    judged = []
    for mean in means:
        if set(mean.of) <= ratios.keys():
            ratio = statistics.geometric_mean(ratios[name] for name in mean.of)
            judged.append({"name": mean.name, "peer": "geometric mean", "ratio": ratio, "must": mean.must,
                           "aim": mean.aim, "met": ratio >= mean.must, "of": mean.of})
    return judged


def duration(seconds: float) -> str:
    scale, unit = next(((scale, unit) for scale, unit in [(1, "s"), (1e-3, "ms"), (1e-6, "us")] if seconds >= scale),
                       (1e-9, "ns"))
    return f"{seconds / scale:.2f} {unit}"


def size(amount: float) -> str:
    return f"{amount / 2**20:.1f} MiB" if amount >= 2**20 else f"{amount:.2f} B"


def print_programs(row: Row, result: dict[str, Any]) -> None:
    for name, program in result["programs"].items():
        amount = (size if row.budget and "bytes" in row.budget else duration)(program["seconds"])
        line = f"  {name:<20} {amount:>10} per {row.unit}   spread {program['spread']:4.0%}"
        if row.memory:
            line += f"   peak resident {program['peak_resident'] / 2**20:6.1f} MiB"
        print(line + ("   (shown, not judged)" if name in row.shown else ""), flush=True)
    for name, case in result.get("cases", {}).items():
        times = "".join(f"{duration(seconds):>11}" for seconds in case["seconds"].values())
        print(f"    {name:<17}{times}   ratio {case['ratio']:.2f}", flush=True)


def print_table(results: list[dict[str, Any]]) -> None:
    width = max(len(result["name"]) for result in results)
    print(f"\n{'row':<{width}}  {'against':<20} {'ratio':>7} {'rounds gave':^18} {'must':>5}  aim")
    for result in results:
        if "error" in result:
            print(f"{result['name']:<{width}}  FAILED")
            continue
        notes = [] if result["met"] else ["BELOW ITS MUST"]
        if least := result.get("must_of_each_case"):
            ratio, name = min((case["ratio"], name) for name, case in result["cases"].items())
            notes.append(f"worst case {name} {ratio:.2f}, {'at least' if ratio >= least else 'BELOW'} {least}")
        if memory := result.get("memory"):
            notes.append(f"memory {memory['ratio']:.2f} of {memory['peer']}'s, "
                         f"{'at most' if memory['met'] else 'ABOVE'} {memory['most']}")
        rounds = result.get("round_ratios")
        extent = f"{min(rounds):7.2f} to {max(rounds):.2f}" if rounds else ""
        print(f"{result['name']:<{width}}  {result['peer']:<20} {result['ratio']:7.2f} {extent:<18} "
              f"{result['must'] or '':>5}  {result['aim'] or '':<5}  {'; '.join(notes)}".rstrip())


def environment_for(build: Path, run_dir: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith(("CORBEL_", "OMP_", "GOMP_", "KMP_"))}
    path = os.pathsep.join([str(build / "bench" / "bin"), str(build / "bin"), os.environ.get("PATH", os.defpath)])
    return {**inherited, **PEER_SETTINGS, "PATH": path, "CORBEL_RUN_DIR": run_dir}


def run_rows(rows: list[Row], rounds: int, build: Path) -> list[dict[str, Any]]:
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[0]
    print(f"Medians of {rounds} rounds; spread is (slowest - fastest) / median. {cores} CPUs, load average {load:.1f}.")
    results = []
    with tempfile.TemporaryDirectory(prefix="corbel-bench-") as run_dir:
        for row in rows:
            print(f"\n{row.name}: {row.title}", flush=True)
            try:
                results.append(judge(row, measure(row, rounds, environment_for(build, run_dir))))
                print_programs(row, results[-1])
            except RunFailed as error:
                print(f"  FAILED: {error}", flush=True)
                results.append({"name": row.name, "peer": None, "ratio": None, "must": row.must, "error": str(error)})
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("name", nargs="?", default="", metavar="NAME", help="only the rows whose name contains this")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the rows to this file")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG")
    parser.add_argument("--rounds", type=int, default=5, metavar="N")
    parser.add_argument("--list", action="store_true", help="name the rows and run nothing")
    parser.add_argument("--rows", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()

    known, means = read_rows(arguments.rows)
    rows = [row for row in known if arguments.name.lower() in row.name]
    if not rows:
        parser.error(f"no row's name contains \"{arguments.name}\". The rows: {', '.join(row.name for row in known)}")
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    for out in (arguments.json, arguments.chart):
        if out and (out.is_dir() or not os.access(out if out.exists() else out.parent, os.W_OK)):
            parser.error(f"cannot write {out}")
    if arguments.list:
        print("\n".join(f"{row.name:<20} {row.title}" for row in rows))
        return 0

    results = run_rows(rows, arguments.rounds, arguments.build.resolve())
    results += judge_means(means, results)
    print_table(results)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=2) + "\n")
    if arguments.chart:
        arguments.chart.write_text(bench_chart.draw(results))
    return 1 if any("error" in result for result in results) else 0


if __name__ == "__main__":
    # Unwinding stops the program that is running.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
