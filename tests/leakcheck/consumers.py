#!/usr/bin/python3
"""Reads real jobs' JUnit and SARIF reports with other people's readers: junitparser and Microsoft's SARIF object model.

usage: consumers.py CORBEL SCRIPTED_LEAKS
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import unittest
import urllib.parse
from pathlib import Path
from typing import Any

# Neither has type annotations.
junitparser: Any = importlib.import_module("junitparser")
sarif_om: Any = importlib.import_module("sarif_om")
attr: Any = importlib.import_module("attr")

FILE = "src dir/a&b <é>#1%.cpp"
NAME = '<b>"x" & \'y\' ]]> {0} [a](1) \\ =1+1 é'
# What a property holds, where its name does not say.
SARIF_CLASSES = {"driver": "ToolComponent", "rules": "ReportingDescriptor", "frames": "StackFrame",
                 "shortDescription": "MultiformatMessageString", "defaultConfiguration": "ReportingConfiguration",
                 "toolExecutionNotifications": "Notification", "snippet": "ArtifactContent",
                 "relatedLocations": "Location", "workingDirectory": "ArtifactLocation"}


def sarif_object(kind: str, fields: dict[str, Any]) -> Any:
    """Fails for a property that the schema does not have, or without one that it requires."""
    model = getattr(sarif_om, kind)
    known = {field.metadata["schema_property_name"]: field.name for field in attr.fields(model)}
    return model(**{known[name]: sarif_value(name, value) for name, value in fields.items()})


def sarif_value(name: str, value: Any) -> Any:
    if isinstance(value, list):
        return [sarif_value(name, item) for item in value]
    if not isinstance(value, dict) or name == "properties":
        return value
    return sarif_object(SARIF_CLASSES.get(name, name[0].upper() + name[1:].removesuffix("s")), value)


class Reports(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def job(self, options: list[str], *script: str | bytes) -> tuple[Any, Any]:
        """The job's JUnit suite and SARIF run."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("CORBEL_")}
        launcher = [sys.argv[1], "run", "-n", "2", "--report", "r.json,r.xml,r.sarif"]
        subprocess.run([*launcher, *options, sys.argv[2], *script],
                       cwd=self.folder, env=environment | {"CORBEL_RUN_DIR": str(self.folder / "run")},
                       capture_output=True, timeout=60, check=False)
        [suite] = junitparser.JUnitXml.fromfile(str(self.folder / "r.xml"))
        stated = (suite.tests, suite.failures, suite.errors, suite.skipped)
        suite.update_statistics()
        self.assertEqual(stated, (suite.tests, suite.failures, suite.errors, suite.skipped))
        log = sarif_object("SarifLog", json.loads((self.folder / "r.sarif").read_text()))
        self.assertEqual(log.version, "2.1.0")
        return suite, log.runs[0]

    def test_a_clean_job_passes(self) -> None:
        suite, run = self.job([])
        self.assertEqual([case.is_passed for case in suite], [True])
        self.assertEqual(run.results, [])
        self.assertTrue(run.invocations[0].execution_successful)

    def test_names_stay_text(self) -> None:
        (self.folder / FILE).parent.mkdir()
        (self.folder / FILE).write_text('p = make<int>("]]>");\n')
        suite, run = self.job([], "leak", FILE, "1", NAME, "100", "1",
                              "leak", "b.cpp", "0", b"\x01\x1b\xff\xef\xbf\xbe", "1", "1")
        first, second = suite
        self.assertEqual(first.name, f"{FILE}:1 {NAME}")
        self.assertIsInstance(first.result[0], junitparser.Failure)
        self.assertIn('make<int>("]]>")', first.result[0].text)
        self.assertEqual(second.name, "b.cpp \\x01\\x1b\ufffd\ufffd")

        result = run.results[0]
        place = result.locations[0].physical_location
        self.assertRegex(place.artifact_location.uri, r"^[\w/.%-]+$")
        self.assertEqual((urllib.parse.unquote(place.artifact_location.uri), place.region.start_line), (FILE, 1))
        self.assertEqual((result.level, result.properties["name"], result.properties["bytes"]), ("error", NAME, 200))
        self.assertIn(r"{0} \[a\](1)", result.message.text.format())
        self.assertIsNone(run.results[1].locations[0].physical_location.region)

    def test_excused_leaks_are_shown_but_do_not_fail(self) -> None:
        self.job([], "leak", "old.cpp", "1", "", "30", "1")
        (self.folder / "rules").write_text("leak:hidden.cpp\nleak:stale\n")
        suite, run = self.job(["--baseline", "r.json", "--suppressions", "rules"],
                              "leak", "old.cpp", "2", "", "30", "1",
                              "leak", "new.cpp", "2", "", "20", "1", "leak", "hidden.cpp", "2", "", "10", "1")
        self.assertEqual((suite.failures, suite.skipped), (1, 2))
        self.assertEqual([result.baseline_state for result in run.results[:2]], ["unchanged", "new"])
        self.assertEqual([len(result.suppressions) for result in run.results], [0, 0, 1])
        self.assertIn("leak:stale", run.invocations[0].tool_execution_notifications[0].message.text)

    def test_stacks_reach_both_readers(self) -> None:
        suite, run = self.job(["--leaks", "all"], "leak", "a.cpp", "1", "", "30", "1")
        [case] = suite
        self.assertRegex(case.result[0].text, r"#\d+ main at .*scripted_leaks.cpp:\d+")
        outermost = run.results[0].stacks[0].frames[-1].location
        self.assertEqual(outermost.message.text, "main")
        self.assertRegex(outermost.physical_location.artifact_location.uri, r"scripted_leaks.cpp$")

    def test_a_crash_is_an_error(self) -> None:
        suite, run = self.job([], "leak", "a.cpp", "1", "", "30", "1", "kill", "1")
        [case] = suite
        self.assertIsInstance(case.result[0], junitparser.Error)
        self.assertIn("a.cpp:1", case.result[0].text)
        self.assertFalse(run.invocations[0].execution_successful)
        self.assertEqual([result.rule_id for result in run.results], ["live"])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
