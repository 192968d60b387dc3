"""What the tests of scarce resources share: running a job, and telling how it ended."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("CORBEL_BUILD", "build/test")).resolve()
CORBEL = str(BUILD / "bin/corbel")
STARVED = str(BUILD / "tests/bin/starved")
PATIENCE = 60

# With --all every case runs; without it, a sample that is always the same.
IS_THOROUGH = "--all" in sys.argv

# What starts a job of each shape.
SHAPES = {
    "alone": ["env", "CORBEL_WORKERS=2"],
    "shm": [CORBEL, "run", "-n", "2", "--workers", "2"],
    "ofi": [CORBEL, "run", "-n", "2", "--workers", "2", "--transport", "ofi"],
}


@dataclass
class Ending:
    status: int | None  # None if it hung
    out: str
    err: str

    def worked(self) -> bool:
        return self.status == 0 and self.out.endswith("done\n")

    def says(self, pattern: str) -> bool:
        """Whether it failed on purpose, with such words of Corbel's."""
        # A locale aborts where no caller could take an error.
        return (self.status in (1, 128 + signal.SIGABRT) and "terminate called" not in self.err
                and re.search(f"(?ms)^corbel: .*({pattern})", self.err) is not None)

    def __str__(self) -> str:
        return f"{'it hung' if self.status is None else f'status {self.status}'}\n{self.out[-200:]}{self.err[-3000:]}"


class StarvingCase(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory(prefix="corbel-test-")
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.run_dir = self.scratch / "run"
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("CORBEL_")}
        self.environment["CORBEL_RUN_DIR"] = str(self.run_dir)

    def run_job(self, command: list[str], limits: str = "") -> Ending:
        """`limits` are commands for the shell that then becomes the job."""
        with subprocess.Popen(["bash", "-ec", f'ulimit -c 0\n{limits}\nexec "$@"', "bash", *command],
                              cwd=self.scratch, env=self.environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, errors="replace", start_new_session=True) as job:
            try:
                out, err = job.communicate(timeout=PATIENCE)
            except subprocess.TimeoutExpired:
                os.killpg(job.pid, signal.SIGKILL)
                return Ending(None, *job.communicate())
        return Ending(job.returncode if job.returncode >= 0 else 128 - job.returncode, out, err)


def main() -> None:
    unittest.main(argv=[word for word in sys.argv if word != "--all"])
