"""Runs rounds of mixes in jobs of many shapes, and looks for a hang, a wrong value, a leak and growth."""

import itertools
import random
import shlex
import shutil
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from soak_job import TRANSPORTS, Fault, Job, Shape, Silence
from soak_usage import Usage

LEAK_STATUS = 23
START_SECONDS = 60
ROUNDS_BETWEEN_MEASURES = 50


@dataclass(frozen=True)
class Plan:
    shape: Shape
    seed: int
    arguments: list[str]  # how long it runs, and whether it measures

    def command(self, build: Path, *more: str) -> list[str]:
        return self.shape.command(build, ["--seed", str(self.seed), *more])


@dataclass
class Outcome:
    rounds: int
    steps: Counter[str]
    usage: Usage


def run_plan(plan: Plan, build: Path, folder: Path, patience: float, stop: threading.Event) -> Outcome:
    """Raises a Fault, and then leaves the job's output in `folder`. `patience` is in seconds without a line."""
    done = Outcome(0, Counter(), Usage())
    with Job(plan.command(build, *plan.arguments), folder) as job:
        found = evidence = ""
        try:
            while (line := job.line(time.monotonic() + (patience if done.rounds else START_SECONDS))) is not None:
                if stop.is_set():
                    return done
                if line.startswith("round "):
                    done.rounds += 1
                    done.steps.update(line.split()[2:])
                elif line.startswith("usage "):
                    done.usage.add(line)
            status = job.status(time.monotonic() + patience)
            wrong = [line for line in job.said if line.startswith("wrong value")]
            # Corbel's own words, apart from the seed of a shuffle, are about something that should not happen.
            remarks = [line for line in job.said if line != "done" and "--shuffle" not in line]
            if wrong:
                found = wrong[0]
            elif status == LEAK_STATUS:
                found = "leak"
            elif status != 0 or remarks or "done" not in job.said:
                found = f"bad end: status {status}"
            elif done.usage.is_enough() and done.usage.growths():
                found = "growth: " + "; ".join(done.usage.growths())
        except Silence:
            found = f"hang: no progress for {patience:g} s" if done.rounds else "hang: the first round never began"
            evidence = job.describe_hang(build)
    if not found:
        shutil.rmtree(folder)
        return done
    said = "".join(f"{line}\n" for line in job.said)
    (folder / "failure.txt").write_text(f"{job.command}\n{found}\n{said}{evidence}")
    repeats = [f"to repeat the job: {shlex.join(plan.command(build, *plan.arguments, '--rounds', str(done.rounds)))}"]
    if done.rounds > 0 and "done" not in job.said:
        alone = plan.command(build, "--first", str(done.rounds - 1), "--rounds", "1")
        repeats.append(f"its last round alone: {shlex.join(alone)}")
    raise Fault("\n  ".join([found, *list(job.said)[-12:], f"kept in {folder / 'failure.txt'}", *repeats]))


def timed_plan(shape: Shape, dice: random.Random, seconds: float, measures: bool) -> Plan:
    every = ["--measure-every", str(ROUNDS_BETWEEN_MEASURES)] if measures else []
    return Plan(shape, dice.randrange(10**9), ["--seconds", str(max(round(seconds), 1)), *every])


def long_lived(dice: random.Random, seconds: float) -> Iterator[Plan]:
    yield timed_plan(Shape(4, 2, "both", dice.randrange(1, 10**6)), dice, seconds, True)


def one_after_another(dice: random.Random, seconds: float) -> Iterator[Plan]:
    """A job of one locale has a heap of another kind, and spins where an oversubscribed one sleeps."""
    end = time.monotonic() + seconds
    yield timed_plan(Shape(1, 2, "shm", None), dice, seconds / 4, True)
    for transport in itertools.cycle(TRANSPORTS):
        if time.monotonic() >= end:
            return
        yield timed_plan(Shape.draw(dice, transport), dice, min(dice.randint(1, 15), end - time.monotonic()), False)


def soak(build: Path, folder: Path, seed: int, seconds: float, patience: float) -> None:
    """Two jobs run at any time, so that each also loses its cores at random moments."""
    stop = threading.Event()

    def run_all(name: str, plans: Iterator[Plan]) -> list[Outcome]:
        outcomes = []
        try:
            for number, plan in enumerate(itertools.takewhile(lambda _: not stop.is_set(), plans)):
                done = run_plan(plan, build, folder / f"{name}-{number}", patience, stop)
                outcomes.append(done)
                usage = f"\n  flat: {done.usage.summary()}" if done.usage.is_enough() and not stop.is_set() else ""
                print(f"{plan.shape}, seed {plan.seed}: {done.rounds} rounds{usage}", flush=True)
        except BaseException:
            stop.set()
            raise
        return outcomes

    with ThreadPoolExecutor() as threads:
        lanes = [threads.submit(run_all, name, plans(random.Random(f"{seed} {name}"), seconds))
                 for name, plans in (("long", long_lived), ("short", one_after_another))]
        try:
            outcomes = [each for lane in lanes for each in lane.result()]
        finally:
            stop.set()
    steps = sum((each.steps for each in outcomes), Counter[str]())
    judged = sum(each.usage.is_enough() for each in outcomes)
    print(f"{len(outcomes)} jobs, {sum(each.rounds for each in outcomes)} rounds, {steps.total()} steps: "
          + ", ".join(f"{count} {name}" for name, count in steps.most_common()))
    print(f"No hang, wrong value or leak. {judged} jobs lived long enough to show that they stay flat.")
