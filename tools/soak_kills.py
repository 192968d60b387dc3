"""Kills a random locale at a random moment. The job must end in time, name that locale, and leave nothing behind."""

import ctypes
import os
import random
import re
import resource
import shutil
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from soak_job import TRANSPORTS, Fault, Job, Shape, Silence, children_of

PR_SET_CHILD_SUBREAPER = 36
PHASES = ("start-up", "work", "shut-down")
WORK_SECONDS = 0.3
SHUT_DOWN_SECONDS = 0.02
SIGNALS = [signal.SIGKILL] * 6 + [signal.SIGTERM, signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS]


@dataclass(frozen=True)
class Kill:
    shape: Shape
    seed: int
    victim: int
    signal: signal.Signals
    phase: str
    share: float  # of the phase's usual length, which passes first

    @staticmethod
    def draw(seed: int, number: int) -> "Kill":
        dice = random.Random(f"{seed} kill {number}")
        shape = Shape.draw(dice, TRANSPORTS[number % 3])
        # Squared, since most steps of a start are over before the slow one, which loads libfabric.
        return Kill(shape, dice.randrange(10**9), dice.randrange(shape.locales), dice.choice(SIGNALS),
                    PHASES[number // 3 % 3], dice.random() ** 2)

    def __str__(self) -> str:
        return f"{self.signal.name} to locale {self.victim} of {self.shape}, at {self.share:.0%} of {self.phase}"


def await_line(job: Job, start: str, deadline: float) -> None:
    while not (line := job.line(deadline)) or not line.startswith(start):
        if line is None:
            raise Fault(f"bad end: status {job.status(deadline)} before any kill")


def send_signal(job: Job, kill: Kill, delay: float, deadline: float) -> None:
    while len(pids := job.locale_pids()) <= kill.victim:
        if job.process.poll() is not None or time.monotonic() > deadline:
            raise Fault(f"bad end: status {job.status(deadline)} before any kill")
        time.sleep(0.0002)
    # Unlike a pid, it cannot come to mean another process.
    victim = os.pidfd_open(pids[kill.victim])
    time.sleep(delay)
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(victim, kill.signal)
    os.close(victim)


def held_by(pids: list[int]) -> set[str]:
    """The sockets of those processes, and the files that they have open or mapped."""
    held = set()
    for pid in pids:
        with suppress(OSError):
            held.update(re.findall(r"/dev/shm/\S+", Path(f"/proc/{pid}/maps").read_text()))
            for link in Path(f"/proc/{pid}/fd").iterdir():
                with suppress(OSError):
                    held.add(os.readlink(link))
    return held


def leftovers(folder: Path, held: set[str], pids: list[int]) -> list[str]:
    """This process adopts orphans, and has no other child. A job's pages are kept, so that it can be looked at."""
    found = [f"process {pid}" for pid in children_of(os.getpid())]
    for table, column in (("unix", 6), ("tcp", 9), ("tcp6", 9)):
        with suppress(FileNotFoundError):
            rows = [row.split() for row in Path("/proc/net", table).read_text().splitlines()[1:]]
            found += [f"{table} socket {row[column]}" for row in rows if f"socket:[{row[column]}]" in held]
    found += [str(path) for path in Path("/dev/shm").iterdir()
              if str(path) in held or {str(pid) for pid in pids} & set(re.findall(r"\d+", path.name))]
    return found + [str(path) for path in folder.rglob("*")
                    if not re.fullmatch(r"run(/\w+\.\d+\.\d+\.page)?", str(path.relative_to(folder)))]


class Killer:
    def __init__(self, build: Path, patience: float) -> None:
        self._build = build
        self._patience = patience
        self._start_up_seconds = dict.fromkeys(TRANSPORTS, 0.02)  # the latest that were seen

    def attempt(self, kill: Kill, folder: Path) -> float | None:
        """The seconds from the signal to the job's end, or None if the locale had already ended by itself."""
        arguments = ["--seed", str(kill.seed)]
        if kill.phase == "shut-down":
            arguments += ["--rounds", "2", "--victim", str(kill.victim), "--signal", str(kill.signal.value),
                          "--nanoseconds", str(1 + int(kill.share * SHUT_DOWN_SECONDS * 1e9))]
        with Job(kill.shape.command(self._build, arguments), folder) as job:
            try:
                return self._judge(job, kill)
            except Silence:
                found = f"hang: no end within {self._patience:g} s\n{job.describe_hang(self._build)}"
            except Fault as fault:
                found = str(fault)
        raise Fault("\n  ".join([found, *list(job.said)[-12:], str(kill), job.command]))

    def _judge(self, job: Job, kill: Kill) -> float | None:
        started = time.monotonic()
        deadline = started + self._patience
        if kill.phase != "start-up":
            await_line(job, "round", deadline)
            self._start_up_seconds[kill.shape.transport] = time.monotonic() - started
        pids = job.locale_pids()
        held = held_by(pids)
        if kill.phase == "shut-down":
            await_line(job, "done", deadline)
        else:
            length = WORK_SECONDS if kill.phase == "work" else self._start_up_seconds[kill.shape.transport]
            send_signal(job, kill, kill.share * length, deadline)
        signalled = time.monotonic()
        pids += job.locale_pids()
        held |= held_by(pids)
        status = job.status(signalled + self._patience)
        seconds = time.monotonic() - signalled

        if left := leftovers(job.folder, held, pids):
            raise Fault("left behind: " + ", ".join(left))
        # A signal with no delay comes before the locale has answered for setting it.
        if status == 0 and kill.phase == "shut-down" and kill.share * SHUT_DOWN_SECONDS > 1e-9:
            return None
        verdict = f"corbel: locale {kill.victim} was killed by signal {kill.signal.value} ({kill.signal.name}"
        if status != 128 + kill.signal or not job.said or not job.said[-1].startswith(verdict):
            raise Fault(f"wrong verdict: status {status}")
        return seconds


def kill_locales(build: Path, folder: Path, seed: int, count: int, patience: float) -> None:
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        raise OSError("cannot adopt the processes that a job leaves")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    killer = Killer(build, patience)
    tally: Counter[str] = Counter()
    times: list[float] = []
    late = 0
    for number in range(count):
        kill = Kill.draw(seed, number)
        while (seconds := killer.attempt(kill, folder / "kill")) is None:
            shutil.rmtree(folder / "kill")
            kill = replace(kill, share=kill.share / 3)
            late += 1
        shutil.rmtree(folder / "kill")
        times.append(seconds)
        tally.update([kill.phase, kill.shape.transport, kill.signal.name])
    for kinds in (PHASES, TRANSPORTS, dict.fromkeys(each.name for each in SIGNALS)):
        print("  " + ", ".join(f"{tally[kind]} {kind}" for kind in kinds))
    print(f"{count} kills, besides {late} that came too late. Each job named its locale, left nothing behind, "
          f"and ended within {max(times):.2f} s.")
