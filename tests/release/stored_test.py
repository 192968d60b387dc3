#!/usr/bin/python3
"""The files that release 1.0 stored open with all their contents. tests/agent/history_test.cpp opens the history."""

import json
import shutil
import subprocess
import tarfile
import tempfile
import unittest
from pathlib import Path
from typing import Any

from surface import CORBEL, PATIENCE, REPORTS, SAMPLES, WATCHED, output, own_agent

LEAK = {"file": "model.src", "line": 11, "name": "buffer", "blocks": 2, "bytes": 2000, "locales": [0, 1]}
GET = {"file": "model.src", "line": 22, "array": "grid", "op": "get", "count": 1, "bytes": 8}


def holds(now: Any, then: Any) -> bool:
    """Equal, but that fields may have been added."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return bool(now == then)


class Samples(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="corbel-test-")))

    def status_of_job(self, *options: str | Path) -> int:
        with own_agent(self.scratch / "run"):
            return subprocess.run([CORBEL, "run", "-n", "2", "--fail-on-leak", *options, WATCHED], input=b"",
                                  capture_output=True, timeout=PATIENCE).returncode

    def test_reports(self) -> None:
        for name in REPORTS:
            stored = json.loads((SAMPLES / name).read_text())
            del stored["version"]
            self.assertTrue(holds(json.loads(output(CORBEL, "report", "--json", SAMPLES / name)), stored), name)
        self.assertIn("#2 main at watched.c:54", output(CORBEL, "report", SAMPLES / "report.json"))

    def test_a_baseline_and_suppressions(self) -> None:
        self.assertEqual(self.status_of_job(), 23)
        self.assertEqual(self.status_of_job("--baseline", SAMPLES / "report.json"), 0)
        self.assertEqual(self.status_of_job("--suppressions", SAMPLES / "known.supp"), 0)

    def test_a_profile(self) -> None:
        profile = SAMPLES / "profile.json"
        output(CORBEL, "report", profile, "--folded", self.scratch / "folded", "--timeline", self.scratch / "timeline",
               "--html", self.scratch / "page", "--pprof", self.scratch / "pprof")
        self.assertEqual(sorted((self.scratch / "folded").read_text().splitlines()),
                         sorted((SAMPLES / "profile.folded").read_text().splitlines()))
        self.assertIn("model.src:21", (self.scratch / "timeline").read_text())
        blamed = json.loads(output(CORBEL, "report", "--json", profile))["variables"]
        self.assertTrue(holds(blamed[0], {"name": "grid", "file": "model.src", "line": 20}), blamed)

    def test_the_pages_of_an_ended_job(self) -> None:
        run = self.scratch / "run"
        run.mkdir(mode=0o700)
        # As new files, or the agent would sweep them away for their age.
        with tarfile.open(SAMPLES / "run_directory.tar.gz") as stored:
            for member in stored:
                (run / member.name).touch(mode=0o600)
                (run / member.name).write_bytes(getattr(stored.extractfile(member), "read")())
        with own_agent(run):
            [job] = json.loads(output(CORBEL, "ps", "--json"))["jobs"]
            last = json.loads(output(CORBEL, "leaks", "--json"))
        self.assertTrue(holds(job, {"command": "./watched", "state": "finished", "locales": 2, "exit_status": 0}), job)
        self.assertTrue(any(holds(row, LEAK) for row in last["leaks"]), last)
        self.assertTrue(any(holds(row, GET) for row in last["comm"]["by_site"]), last)

    def test_a_lint_config_and_rule(self) -> None:
        project = shutil.copytree(SAMPLES / "linted", self.scratch / "linted")
        (project / "source.inc").rename(project / "source.cpp")
        ended = subprocess.run([CORBEL, "lint", "-q", "source.cpp", "--", "-std=c++20"], cwd=project, text=True,
                               capture_output=True, timeout=PATIENCE)
        self.assertEqual((ended.returncode, ended.stderr), (1, ""))
        self.assertRegex(ended.stdout, r"source.cpp:5:23: warning: `total` is from outside.*\[any-write\]")
        self.assertNotIn("shared-write", ended.stdout)


if __name__ == "__main__":
    unittest.main()
