"""Each detector of ./dev soak finds a fault that is planted for it, and passes the same job without."""

import os
import shlex
import signal
import socket
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from soak_job import Fault, Shape
from soak_kills import Kill, Killer, held_by, kill_locales, leftovers
from soak_mixes import Outcome, Plan, run_plan

BUILD = Path(os.environ["CORBEL_BUILD"])
SHAPE = Shape(2, 1, "shm", None)
MEASURED = ["--only", "per_locale", "--rounds", "48", "--measure-every", "1"]


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)


class Mixes(InFolder):
    def run_job(self, *arguments: str, patience: float = 60) -> Outcome:
        folder = Path(tempfile.mkdtemp(dir=self.folder), "job")
        return run_plan(Plan(SHAPE, 5, list(arguments)), BUILD, folder, patience, threading.Event())

    def test_a_sound_job_passes_and_is_measured(self) -> None:
        done = self.run_job(*MEASURED)
        self.assertEqual(done.rounds, 48)
        self.assertTrue(done.usage.is_enough())

    def test_a_hang_is_found_and_its_tasks_are_saved(self) -> None:
        with self.assertRaisesRegex(Fault, "^hang"):
            self.run_job("--plant", "hang", patience=0.5)
        [saved] = self.folder.rglob("failure.txt")
        self.assertRegex(saved.read_text(), r"(?s)Job \w+ of 2 locales.*main task.*locale 1, thread")

    def test_a_wrong_value_is_found_and_the_printed_command_repeats_it(self) -> None:
        with self.assertRaisesRegex(Fault, "^wrong value on locale 1 at .*: 1, and the model has 2") as caught:
            self.run_job("--plant", "value")
        command = str(caught.exception).partition("to repeat the job: ")[2].splitlines()[0]
        again = subprocess.run(shlex.split(command), capture_output=True, text=True, timeout=60,
                               env={**os.environ, "CORBEL_RUN_DIR": str(self.folder / "run")})
        self.assertIn("wrong value on locale 1", again.stderr)

    def test_a_leak_is_found(self) -> None:
        with self.assertRaisesRegex(Fault, r"(?s)^leak.*planted_faults\.cpp"):
            self.run_job("--rounds", "1", "--plant", "leak")

    def test_each_kind_of_growth_is_found(self) -> None:
        for figure in ("resident", "malloc", "descriptors", "mappings", "threads"):
            with self.subTest(figure), self.assertRaisesRegex(Fault, f"^growth: .*{figure} of locale 1 grew"):
                self.run_job(*MEASURED, "--plant", figure)


class Kills(InFolder):
    def test_jobs_end_well_in_each_phase_and_on_each_transport(self) -> None:
        kill_locales(BUILD, self.folder, seed=1, count=9, patience=60)

    def kill_under(self, wrapper: str, patience: float = 60) -> None:
        """Kills the one locale of a build whose job is that script."""
        build = self.folder / "build"
        (build / "tests/bin").mkdir(parents=True)
        (build / "bin").symlink_to(BUILD / "bin")
        (build / "tests/bin/soak_job").write_text(f"#!/bin/sh\n{wrapper}\necho round 0\nexec sleep 300\n")
        (build / "tests/bin/soak_job").chmod(0o755)
        Killer(build, patience).attempt(Kill(Shape(1, 1, "shm", None), 1, 0, signal.SIGTERM, "work", 0),
                                        self.folder / "job")

    def test_a_file_that_is_left_is_found(self) -> None:
        with self.assertRaisesRegex(Fault, "^left behind: .*/stray"):
            self.kill_under('touch "$TMPDIR/stray"')

    def test_a_process_a_socket_and_shared_memory_that_are_left_are_found(self) -> None:
        with (subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process, socket.create_server(("127.0.0.1", 0)),
              socket.socket(socket.AF_UNIX), tempfile.NamedTemporaryFile(dir="/dev/shm") as shared):
            found = "\n".join(leftovers(self.folder, held_by([os.getpid()]), []))
        for each in (f"process {process.pid}", "tcp socket", "unix socket", shared.name):
            self.assertIn(each, found)

    def test_a_job_that_does_not_end_is_found(self) -> None:
        with self.assertRaisesRegex(Fault, "^hang"):
            self.kill_under("trap '' TERM", patience=0.5)

    def test_a_job_that_does_not_say_why_is_found(self) -> None:
        with self.assertRaisesRegex(Fault, "^wrong verdict"):
            self.kill_under("trap 'exit 0' TERM; echo round 0; sleep 300 & wait")


if __name__ == "__main__":
    unittest.main()
