"""Runs jobs under the system's limits, and with a run directory that cannot be written."""

import bisect
import json
import os
import re
import signal
import subprocess
from collections import Counter

from starving import CORBEL, IS_THOROUGH, PATIENCE, SHAPES, STARVED, Ending, StarvingCase, main

OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]
NOT_SEEN = r"(?s)cannot write .*\.page.*`corbel ps` will not see it"


class Limits(StarvingCase):
    def cannot_be_loaded(self, ending: Ending, command: list[str], limit: str) -> bool:
        """Nothing of Corbel's has run by then. The kernel kills a program that it cannot even map."""
        if ending.status == 127:
            return re.search("error while loading shared|cannot allocate TLS", ending.err) is not None
        programs = [word for word in command if word in (CORBEL, STARVED)]
        return ending.status == 128 + signal.SIGSEGV and any(
            self.run_job([each], f"{limit}; export LD_TRACE_LOADED_OBJECTS=1").status == ending.status
            for each in programs)

    def sweep(self, flag: str, values: list[int], sample: dict[tuple[str, str], int]) -> None:
        """The first value is enough for any job. `sample` gives the step for some shapes, and for whose limit it is."""
        tally: Counter[str] = Counter()
        every = {(shape, whose): 1 for shape in SHAPES for whose in ("all", "locales")
                 if (shape, whose) != ("alone", "locales")}
        for (shape, whose), step in (every if IS_THOROUGH else sample).items():
            for value in values[::step]:
                limit = f"ulimit {flag} {value}"
                if whose == "all":
                    ending = self.run_job([*SHAPES[shape], STARVED, "work"], limit)
                else:
                    ending = self.run_job([*SHAPES[shape], "bash", "-c", f'{limit}; exec "$0" work', STARVED])
                if ending.worked():
                    tally["worked"] += 1
                elif value != values[0] and ending.says(f"ulimit -H?{flag[1]}"):
                    tally["ended with the remedy"] += 1
                elif value != values[0] and self.cannot_be_loaded(ending, [*SHAPES[shape], STARVED], limit):
                    tally["could not be loaded"] += 1
                else:
                    with self.subTest(limit, shape=shape, whose=whose):
                        self.fail(ending)
        print(self.id(), dict(tally))
        self.assertGreater(tally["ended with the remedy"], 0)

    def test_few_descriptors(self) -> None:
        self.sweep("-n", [64, 40, *range(28, 3, -1)],
                   {("alone", "all"): 13, ("shm", "all"): 4, ("shm", "locales"): 1, ("ofi", "locales"): 21})

    def test_little_address_space(self) -> None:
        kibibytes = [2 << 20, *(round(400_000 / 1.04**power) for power in range(85))]
        self.sweep("-v", kibibytes, {("alone", "all"): 4, ("shm", "all"): 5, ("ofi", "all"): 37})

    def test_just_enough_address_space_to_be_loaded(self) -> None:
        def run_within(kibibytes: int) -> Ending:
            return self.run_job([STARVED, "work"], f"ulimit -v {kibibytes}")

        least = bisect.bisect(range(1 << 20), False, key=lambda size: run_within(size).status not in (127, 139))
        for kibibytes in range(least, least + 256, 32):
            ending = run_within(kibibytes)
            self.assertTrue(ending.status == 127 or ending.says("ulimit -v"), ending)

    def test_small_files(self) -> None:
        self.sweep("-f", [*(2**power for power in range(20, -1, -1)), 0], {("alone", "all"): 7, ("shm", "all"): 3})


class RunDirectory(StarvingCase):
    def setUp(self) -> None:
        super().setUp()
        if subprocess.run([*OWN_MOUNTS, "true"], check=False).returncode != 0:
            self.assertNotEqual(os.environ.get("CI"), "true", "there is no right to make namespaces")
            self.skipTest("there is no right to make namespaces")
        self.run_dir.mkdir()
        self.shapes = {shape: start for shape, start in SHAPES.items() if IS_THOROUGH or shape != "ofi"}

    @staticmethod
    def mounted(options: str, script: str) -> list[str]:
        """`script` runs with a file system of its own as the run directory. It may `fill` that."""
        return [*OWN_MOUNTS, "bash", "-ec", f"""
            mount -t tmpfs -o mode=700,{options} tmpfs "$CORBEL_RUN_DIR"
            fill() {{ ! cat /dev/zero >"$CORBEL_RUN_DIR/ballast" 2>/dev/null; }}
            {script}""", "bash"]

    def test_that_cannot_be_written(self) -> None:
        for name, options, script in (("full", "size=256k", "fill"), ("read-only", "ro", ""),
                                      ("no inodes", "nr_inodes=1", "")):
            for shape, start in self.shapes.items():
                with self.subTest(name, shape=shape):
                    ending = self.run_job([*self.mounted(options, script + '\nexec "$@"'), *start, STARVED, "work"])
                    self.assertTrue(ending.worked(), ending)
                    self.assertRegex(ending.err, NOT_SEEN)
                    self.assertIn("CORBEL_RUN_DIR", ending.err)

    def test_that_cannot_take_the_findings_of_a_scan(self) -> None:
        for name, options, script in (("full", "size=256k", "fill"), ("read-only", "ro", "")):
            with self.subTest(name):
                ending = self.run_job([*self.mounted(options, script + '\nexec "$@"'), *SHAPES["shm"], "--leaks", "all",
                                       "--fail-on-leak", STARVED, "work"])
                self.assertTrue(ending.says(f"is {name}. Set CORBEL_RUN_DIR"), ending)
                self.assertEqual(ending.out, "")

    def run_and_fill(self, start: list[str]) -> Ending:
        script = 'mkfifo go; "$@" <go & exec 3>go; rm go; read; fill; echo >&3; wait $!'
        with subprocess.Popen(["timeout", str(PATIENCE), *self.mounted("size=4m", script), *start, STARVED, "pause"],
                              cwd=self.scratch, env=self.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, text=True) as job:
            assert job.stdout is not None
            self.assertEqual(job.stdout.readline(), "started\n")
            out, err = job.communicate("\n")
        return Ending(job.returncode, out, err)

    def test_that_fills_up_while_the_job_runs(self) -> None:
        for shape, start in self.shapes.items():
            with self.subTest(shape):
                report = self.scratch / f"{shape}.json"
                ending = self.run_and_fill(["env", f"CORBEL_REPORT={report}", *start])
                self.assertTrue(ending.worked(), ending)
                self.assertFalse(json.loads(report.read_text())["incomplete"])

    def test_that_fills_up_before_a_scan(self) -> None:
        ending = self.run_and_fill([*SHAPES["shm"], "--leaks", "all", "--fail-on-leak"])
        self.assertTrue(ending.says("is full. Set CORBEL_RUN_DIR"), ending)


if __name__ == "__main__":
    main()
