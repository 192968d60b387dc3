"""One run of tests/soak's program under `corbel run`: its shape, its command, its output and its processes."""

import os
import random
import select
import shlex
import signal
import subprocess
import time
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType


class Fault(Exception):
    """What a detector found. The message's first words name the detector."""


class Silence(Exception):
    """The job neither printed a line nor ended in time."""


@dataclass(frozen=True)
class Shape:
    locales: int
    workers: int
    transport: str  # shm, ofi or both
    shuffle: int | None

    @staticmethod
    def draw(dice: random.Random, transport: str) -> "Shape":
        locales = dice.randint({"shm": 1, "ofi": 2, "both": 3}[transport], 5)
        return Shape(locales, dice.randint(1, 3), transport, dice.randrange(1, 10**6) if dice.random() < 0.7 else None)

    def __str__(self) -> str:
        return f"{self.locales} x {self.workers}, {self.transport}{', shuffled' if self.shuffle else ''}"

    def command(self, build: Path, arguments: list[str]) -> list[str]:
        words = ["env", "CORBEL_TEST_HOSTS=2"] if self.transport == "both" else []
        words += [str(build / "bin/corbel"), "run", "-n", str(self.locales), "--workers", str(self.workers)]
        words += ["--transport", "ofi"] if self.transport == "ofi" else []
        words += ["--shuffle", str(self.shuffle)] if self.shuffle else []
        return [*words, "--fail-on-leak", str(build / "tests/bin/soak_job"), *arguments]


TRANSPORTS = ("shm", "ofi", "both")


def children_of(pid: int) -> list[int]:
    """In the order of their birth, for each thread."""
    try:
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return []
    return [int(child) for child in " ".join(lists).split()]


class Job:
    """A started job, whose working, temporary and run directories are in `folder`. Leaving the context ends it."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self.command = shlex.join(command)
        self.folder = folder
        self.said: deque[str] = deque(maxlen=200)  # the lines that the reader passed on
        self.environment = {**os.environ, "CORBEL_RUN_DIR": str(folder / "run"), "TMPDIR": str(folder)}
        folder.mkdir(parents=True)
        self.process = subprocess.Popen(command, cwd=folder, env=self.environment, stdin=subprocess.DEVNULL,
                                        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, start_new_session=True)
        assert self.process.stdout is not None
        self._output = self.process.stdout
        self._lines: deque[bytes] = deque([b""])  # the last is not yet whole

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        # The launcher's supervisor then kills the locales.
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()
        self._output.close()

    def line(self, deadline: float) -> str | None:
        """The next line of output, or None at its end. The deadline is by `time.monotonic`."""
        while len(self._lines) == 1:
            if not select.select([self._output], [], [], max(deadline - time.monotonic(), 0))[0]:
                raise Silence
            data = os.read(self._output.fileno(), 1 << 16)
            if not data:
                return None
            self._lines.extend((self._lines.pop() + data).split(b"\n"))
        text = self._lines.popleft().decode(errors="replace")
        if not text.startswith(("round ", "usage ")):
            self.said.append(text)
        return text

    def status(self, deadline: float) -> int:
        while self.line(deadline) is not None:
            pass
        try:
            return self.process.wait(max(deadline - time.monotonic(), 0.1))
        except subprocess.TimeoutExpired:
            raise Silence from None

    def locale_pids(self) -> list[int]:
        """Of those that have been forked and not yet reaped, in the order of their numbers."""
        return [pid for supervisor in children_of(self.process.pid) for pid in children_of(supervisor)]

    def describe_hang(self, build: Path) -> str:
        """What each task waits for, and which threads still use a processor."""
        def threads() -> dict[str, tuple[str, int]]:
            found = {}
            for locale, pid in enumerate(self.locale_pids()):
                for path in Path(f"/proc/{pid}/task").glob("*/stat"):
                    try:
                        name, _, rest = path.read_text().rpartition(")")
                    except OSError:
                        continue
                    fields = rest.split()
                    found[f"locale {locale}, thread {name})"] = (fields[0], int(fields[11]) + int(fields[12]))
            return found

        before = threads()
        # An agent that the command started would stay, and write to the job's folder.
        with subprocess.Popen([build / "bin/corbel", "agent"], env=self.environment, stderr=subprocess.PIPE) as agent:
            try:
                assert agent.stderr is not None
                agent.stderr.readline()  # that it listens
                tasks = subprocess.run([build / "bin/corbel", "tasks", "--all"], env=self.environment, timeout=60,
                                       text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
            except subprocess.TimeoutExpired:
                tasks = "`corbel tasks` did not answer\n"
            finally:
                agent.terminate()
        return tasks + "".join(f"{name}: state {state}, {ticks - before.get(name, ('', 0))[1]} ticks meanwhile\n"
                               for name, (state, ticks) in threads().items())
