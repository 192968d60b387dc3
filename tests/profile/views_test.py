#!/usr/bin/env python3
"""`corbel report` as a user runs it, and what it writes in the programs that read that.

usage: views_test.py CORBEL HABITS [TEST...]
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from browser import Browser

STORED = Path(__file__).with_name("version_1.json")
PPROF_SCHEMA = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
MARKUP = "<img src=x onerror=window.pwned=1>"
ODD_FUNCTION = "</script><script>window.pwned=1;\\x1b[2J<"
REPORT = {"format": "corbel-report", "version": 1, "locales": 100,
          "leaks": [{"file": "a.cpp", "line": 4, "name": MARKUP, "blocks": 3, "bytes": 3000, "locales": [1]}],
          "comm": {"by_site": [{"file": "a.cpp", "line": line, "array": MARKUP, "op": "get", "count": 9, "bytes": 72}
                               for line in range(1, 13)],
                   "by_peer": [{"from": 0, "to": 99, "op": "get", "count": 108, "bytes": 864}]}}
corbel = habits = ""


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self.out = self.folder / "out.html"

    def saved(self, text: str) -> Path:
        (self.folder / "in.json").write_text(text)
        return self.folder / "in.json"

    def report(self, *words: str | Path, status: int = 0, stdin: str = "") -> str:
        ran = subprocess.run([corbel, "report", *words], input=stdin, capture_output=True, text=True, timeout=60)
        self.assertEqual(ran.returncode, status, ran.stderr)
        return ran.stdout if status == 0 else ran.stderr


class Command(InFolder):
    def test_summary(self) -> None:
        text = self.report("/dev/stdin", stdin=STORED.read_text())
        for row in (r"all +20.0% +20.0% +7.5% +2.5% +50.0%", r"85.0% +85.0% +40.0% +- +grid +solver.cpp:28",
                    r"85.0% +25.0% +lambda at solver.cpp:22", r"40.0% +40.0% +solver.cpp:12 +return weights",
                    r"40.0% +400 ms +20 ms +communication +solver.cpp:12",
                    r"288 ms +21[23] ms +500 ms +0.0 +82 +18 +loop at solver.cpp:21",
                    "solver.cpp:12: replicate", "solver.cpp:21: balance", "Note: A table was"):
            self.assertRegex(text, row)
        self.assertNotIn("\x1b", text)
        self.assertNotIn("run_chunk", text)
        self.assertIn("corbel::detail::run_chunk ", self.report(STORED, "--runtime"))

    def test_figures(self) -> None:
        figures = json.loads(self.report(STORED, "--json"))
        self.assertEqual(figures["seconds"]["idle"], 1)
        self.assertEqual([(each["name"], each["inclusive"], each["transfers"]) for each in figures["variables"]],
                         [("grid", 0.85, 0), (MARKUP, 0, 0.4)])
        self.assertEqual(figures["loop_imbalance"][0]["work"], [[0, 0, 0.5], [0, 1, 0.2], [1, 0, 0.1], [1, 1, 0.05]])
        self.assertEqual([each["kind"] for each in figures["advice"]], ["balance", "replicate"])

    def test_profile_without_samples(self) -> None:
        empty = self.saved(json.dumps({**json.loads(STORED.read_text()), "samples": []}))
        self.assertIn("no samples", self.report(empty))
        self.assertEqual(json.loads(self.report(empty, "--json", "--html", self.out))["advice"], [])
        self.assertNotIn("nan%", self.out.read_text())

    def test_refusals_write_nothing(self) -> None:
        text = STORED.read_text()
        self.assertIn("in.json: it is cut short", self.report(self.saved(text[:900]), "--html", self.out, status=1))
        self.assertIn("need a profile", self.report(self.saved(json.dumps(REPORT)), "--pprof", self.out, status=1))
        without_events = self.saved(json.dumps({**json.loads(text), "events": []}))
        self.assertIn("--profile-timeline", self.report(without_events, "--timeline", self.out, status=1))
        self.assertIn("is the file to read", self.report(self.saved(text), "--html", self.folder / "in.json", status=1))
        self.assertIn("two outputs", self.report(STORED, "--html", self.out, "--folded", self.out, status=1))
        self.assertIn("No such file", self.report(STORED, "--html", self.out, "--pprof", self.out / "x", status=1))
        self.assertIn("name of a file", self.report(STORED, "--html", "", status=2))
        self.assertEqual({each.name: each.read_text() for each in self.folder.iterdir()}, {"in.json": text})

    def test_folded_stacks(self) -> None:
        self.assertEqual(self.report(STORED, "--folded", self.out), "")
        body = "main;solve;lambda at solver.cpp:22"
        self.assertCountEqual(self.out.read_text().splitlines(), [
            f"{body} 200", f"{body};[allocating] 50", f"{body};weight;[communication] 400",
            f"{body};{ODD_FUNCTION.replace(';', ',')} 200", "main;solve;[synchronisation] 150"])

    def test_pprof_follows_its_schema(self) -> None:
        self.report(STORED, "--pprof", self.out)
        text = subprocess.run(
            ["protoc", "--decode=perftools.profiles.Profile", f"-I{PPROF_SCHEMA.parent}", PPROF_SCHEMA], check=True,
            input=gzip.decompress(self.out.read_bytes()), capture_output=True, timeout=60).stdout.decode()
        self.assertNotRegex(text, r"(?m)^ *\d+[: ]", "a field that the schema lacks")
        strings = re.findall(r'(?m)^string_table: "(.*)"$', text)
        self.assertEqual(strings[0], "")
        names = {key: strings[int(name)] for key, name in re.findall(r"function \{\s+id: (\d+)\s+name: (\d+)", text)}
        places = {key: f"{names[function]}:{line}" for key, function, line in
                  re.findall(r"location \{\s+id: (\d+)[^{]+\{\s+function_id: (\d+)\s+line: (\d+)", text)}
        samples = [([places[key] for key in re.findall(r"location_id: (\d+)", each)],
                    [int(value) for value in re.findall(r"value: (\d+)", each)],
                    {strings[int(key)]: strings[int(word)] if word else int(number or 0)
                     for key, word, number in re.findall(r"key: (\d+)\s+(?:str: (\d+)|num: (\d+))?", each)})
                   for each in re.findall(r"(?ms)^sample \{(.*?)^\}", text)]
        self.assertEqual(sum(values[0] for _, values, _ in samples), 1000)
        self.assertIn((["weight:12", "lambda at solver.cpp:22:22", "solve:21", "main:30"], [400, 400_000_000],
                       {"state": "communication", "locale": 0, "worker": 0, "variable": "grid"}), samples)
        self.assertEqual(sum(values[0] for _, values, labels in samples if labels["locale"] == 1), 300)

    def test_timeline_nests_on_each_thread(self) -> None:
        self.report(STORED, "--timeline", self.out)
        events = json.loads(self.out.read_text())["traceEvents"]
        names = {each.get("tid", each["pid"]): each["args"]["name"] for each in events if each["ph"] == "M"}
        self.assertEqual([(names[each["pid"]], names[each["tid"]], each["cat"], each["ts"], each["dur"], each["args"])
                          for each in events if each["ph"] == "X"], [
            ("locale 0", "worker 0", "task", 1, 400.5, {}),
            ("locale 0", "worker 0", "statement", 1, 400, {}),
            ("locale 0", "worker 0 messages", "message", 2, 3, {"to": 1, "bytes": 8}),
            ("locale 0", "worker 0 messages (2)", "message", 4, 3, {"to": 1, "bytes": 8}),
            ("locale 1", "worker 1 (2)", "task", 5, 90.001, {"from": 0}),
            ("locale 0", "other threads messages", "message", 9, 0, {"to": 1, "bytes": 0})])


class Advice(InFolder):
    def advice_for(self, habit: str) -> list[dict[str, str | int]]:
        subprocess.run([corbel, "run", "-n", "2", "--workers", "1", "--transport", "ofi", "--profile", self.out, habits,
                        habit], env={**os.environ, "CORBEL_RUN_DIR": str(self.folder)}, check=True, timeout=100)
        return list(json.loads(self.report(self.out, "--json"))["advice"])

    def test_each_habit_of_a_real_run_is_found(self) -> None:
        source = Path(__file__).with_name("habits.cpp").read_text().splitlines()
        for habit, kind, variable, words in (("makes", "hoist", "scratch", "made and freed"),
                                             ("reads", "replicate", "table", "never written"),
                                             ("writes", "aggregate", "table", "8 bytes at a time"),
                                             ("meets", "balance", "table", "at the barrier after it"),
                                             ("uneven", "balance", "table", "waited for its end")):
            with self.subTest(habit):
                line = next(number for number, text in enumerate(source, 1) if text.endswith("// " + habit))
                given = self.advice_for(habit)
                self.assertEqual([(each["kind"], each["variable"], each["line"]) for each in given],
                                 [(kind, variable, line)])
                self.assertIn(words, str(given[0]["text"]))

    def test_an_even_loop_gets_none(self) -> None:
        self.assertEqual(self.advice_for("even"), [])


class Page(InFolder):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        folder = cls.enterClassContext(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        cls.browser = Browser(Path(folder))
        cls.addClassCleanup(cls.browser.close)

    def show(self, file: Path) -> Browser:
        self.report(file, "--html", self.out)
        self.browser.open(self.out)
        return self.browser

    def tearDown(self) -> None:
        """Every page ran no name as a script, had no error and fetched nothing."""
        self.assertEqual(self.browser.value("[typeof pwned, document.images.length]"), ["undefined", 0])
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown") + self.browser.seen("Log.entryAdded"), [])
        requests = self.browser.seen("Network.requestWillBeSent")
        self.assertEqual([each["request"]["url"] for each in requests], [self.out.as_uri()])

    def flame_widths(self) -> dict[str, int]:
        return dict(self.browser.each(
            ".flames button", "[e.textContent, Math.round(100 * e.offsetWidth / e.parentElement.offsetWidth)]"))

    def test_flame_graph_zooms_and_searches(self) -> None:
        page = self.show(STORED)
        outer = {"all": 100, "main": 100, "solve": 100}
        whole = {**outer, "lambda at solver.cpp:22": 85, "weight": 40, ODD_FUNCTION: 20}
        self.assertEqual(self.flame_widths(), whole)
        page.each(".flames button", "e.textContent === 'weight' && e.click()")
        self.assertEqual(self.flame_widths(), {**outer, "lambda at solver.cpp:22": 100, "weight": 100})
        self.assertIn("40.0% exclusive. Of that, 100.0% communication", page.each(".detail")[0])
        page.each(".flames button", "e.textContent === 'all' && e.click()")
        self.assertEqual(self.flame_widths(), whole)
        page.each("input", "e.focus()")
        page.call("Input.insertText", text="LAMBDA")
        self.assertEqual(page.each(".match, output"), ["85.0% match", "lambda at solver.cpp:22"])

    def test_figures_and_names_are_shown(self) -> None:
        page = self.show(STORED)
        self.assertIn("</title><script>", page.value("document.title"))
        self.assertEqual(page.each(".warning"), ["A table was <b>full</b>."])
        self.assertEqual(page.each("#blame td"), ["85.0%", "85.0%", "40.0%", "-", "grid", "solver.cpp:28",
                                                  "-", "-", "-", "40.0%", MARKUP, "solver.cpp:29"])
        heights = page.each("figure:first-child i", "e.getBoundingClientRect().height")
        self.assertEqual([round(each / heights[0], 1) for each in heights], [1, 0.4, 0.2, 0.1])
        self.assertEqual(page.each(".heat:first-child td"), ["", "40k", "10", ""])
        page.each(".advice:last-child a", "e.click()")
        self.assertEqual(page.each(":target > *"),
                         ["40.0%", "40.0%", "12", "  return weights.get(i); // </script><!--"])

    def test_colours_follow_the_system(self) -> None:
        page = self.show(STORED)
        for scheme in ("dark", "light"):
            page.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
            ink, back = (int(re.findall(r"\d+", page.value(f"getComputedStyle(document.body).{name}"))[0])
                         for name in ("color", "backgroundColor"))
            self.assertGreater(ink - back if scheme == "dark" else back - ink, 150)

    def test_saved_report(self) -> None:
        page = self.show(self.saved(json.dumps(REPORT)))
        self.assertRegex(page.each("#leaks pre")[0], f'3,000 +3 +1 +a.cpp:4 "{MARKUP}"')
        self.assertEqual(page.each(".heat:first-child td[title]", "e.title"), ["0-3 to 96-99: 108 operations, 864 B"])
        self.assertEqual(sum(page.each("#sites tbody tr", "e.offsetHeight > 0")), 10)
        page.each("#sites button", "e.click()")
        self.assertEqual(sum(page.each("#sites tbody tr", "e.offsetHeight > 0")), 12)


if __name__ == "__main__":
    corbel, habits = sys.argv.pop(1), sys.argv.pop(1)
    unittest.main()
