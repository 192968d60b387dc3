"""What the agent's tests in Python share: a private run directory, and processes that end with the test."""

import contextlib
import json
import os
import select
import signal
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Optional, TypeVar

BUILD = Path(os.environ.get("CORBEL_BUILD", "build/test")).resolve()
CORBEL = str(BUILD / "bin/corbel")
PROGRAMS = BUILD / "tests/bin"
SOURCE = Path(__file__).resolve().parents[2]
PATIENCE = 60

Result = TypeVar("Result")
Process = subprocess.Popen[bytes]


def eventually(attempt: Callable[[], Optional[Result]]) -> Result:
    """The first result that is true. For what no event announces, such as a screen that is drawn."""
    deadline = time.monotonic() + PATIENCE
    while not (result := attempt()):
        if time.monotonic() > deadline:
            raise TimeoutError("it never came to be")
        time.sleep(0.1)
    return result


def read_line(stream: Optional[IO[bytes]]) -> str:
    assert stream is not None
    if not select.select([stream], [], [], PATIENCE)[0]:
        raise TimeoutError("no line came")
    return stream.readline().decode().rstrip("\n")


def tell(process: Process, line: str) -> None:
    assert process.stdin is not None
    process.stdin.write(line.encode() + b"\n")


def line_of_the_leak() -> int:
    lines = (SOURCE / "tests/agent/lively_job.cpp").read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith("// the leak"))


def end_heirs_of(setting: str) -> None:
    """Ends each process that has inherited a test's own variable. An agent that a command started outlives the command,
    and would write while its folder is being removed."""
    for folder in Path("/proc").iterdir():
        # ValueError: it is no process. OSError: it has gone, or is another user's.
        with contextlib.suppress(ValueError, OSError), open(os.pidfd_open(int(folder.name)), "rb", 0) as process:
            if setting.encode() in (folder / "environ").read_bytes().split(b"\0"):
                signal.pidfd_send_signal(process.fileno(), signal.SIGKILL)
                select.select([process], [], [], PATIENCE)


class AgentCase(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="corbel-test-")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.run_dir = self.scratch / "run"
        self.keys = self.scratch / "keys"
        self.environment = {name: value for name, value in os.environ.items()
                            if not name.startswith("CORBEL_") and not name.lower().endswith("_proxy")}
        self.environment.update(CORBEL_RUN_DIR=str(self.run_dir), CORBEL_KEYS=str(self.keys))
        self.addCleanup(end_heirs_of, f"CORBEL_KEYS={self.keys}")

    def start(self, *command: str, **variables: str) -> Process:
        process = subprocess.Popen(command, env={**self.environment, **variables}, bufsize=0, start_new_session=True,
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(self.end, process)
        return process

    @staticmethod
    def end(process: Process) -> None:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate(timeout=PATIENCE)

    def call(self, *command: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, env={**self.environment, **variables}, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=PATIENCE)

    def corbel(self, *words: str) -> str:
        ended = self.call(CORBEL, *words)
        self.assertEqual((ended.returncode, ended.stderr), (0, ""))
        return ended.stdout

    def ask(self, *words: str) -> Any:
        return json.loads(self.corbel(*words, "--json"))

    def assert_refused(self, message: str, *words: str) -> None:
        ended = self.call(CORBEL, *words)
        self.assertIn(ended.returncode, (1, 2))
        self.assertIn(message, ended.stderr)

    def start_agent(self, *options: str) -> Process:
        agent = self.start(CORBEL, "agent", *options)
        self.assertIn("listens on unix:", read_line(agent.stderr))
        return agent

    def start_job(self, locales: Optional[int], *options: str) -> Process:
        """Without `locales`, there is no launcher."""
        launcher = [CORBEL, "run", "-n", str(locales), "--workers", "1", *options] if locales else []
        job = self.start(*launcher, str(PROGRAMS / "lively_job"))
        self.assertEqual(read_line(job.stdout), "ready")
        return job

    def start_page(self, job: str, *orders: str, locale: int = 0, locales: int = 1) -> Process:
        owner = self.start(str(PROGRAMS / "page_owner"), job, str(locale), str(locales))
        self.assertEqual(read_line(owner.stdout), "ready")
        for order in orders:
            tell(owner, order)
            self.assertEqual(read_line(owner.stdout), "ok")
        return owner
