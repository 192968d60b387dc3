"""The benchmark runner's order, arithmetic and failures, with programs that only print a time."""

import json
from typing import Any
from xml.etree import ElementTree

from sandbox import Sandbox

# usage: fake NAME STATUS SECONDS...    prints the next of the times at each run
FAKE = """#!/bin/sh
echo "$1" >>order
status=$2
shift $(($(grep -cx "$1" order) + 1))
echo '{"seconds": '"$1"', "operations": 2, "peak_resident": '"$1"'000}'
exit "$status"
"""
# usage: stall NAME    never ends at its first run; at others, notes how many CPUs it may use
STALL = """#!/bin/sh
[ -e "$1.ran" ] || { touch "$1.ran"; exec sleep 1000; }
env -u OMP_NUM_THREADS nproc >"$1.cpus"
"""
ROW = """[[row]]
name = "{name}"
title = "a row"
unit = "step"
must = 3
corbel = "fake {name} {status} 2 90 1"
"""
PEERS = """peers = { slow = "fake slow 0 8 8 8", quick = "fake quick 0 5 4 3" }
shown = { unjudged = "fake unjudged 0 1 1 1" }
memory = { peer = "slow", most = 1.3 }
"""
BUDGET = 'budget = { name = "a limit", seconds = 5 }\n'


class BenchTest(Sandbox):
    def bench(self, status: int, rows: str, *arguments: str) -> str:
        self.write("build/bench/bin/fake", FAKE, mode=0o755)
        self.write("bench/topic/rows.toml", rows)
        return self.expect(status, "bench.py", "--rows", "bench", "--build", "build", "--rounds", "3",
                           "--json", "out.json", *arguments)

    def results(self) -> Any:
        return json.loads((self.root / "out.json").read_text())

    def test_compares_each_round_with_the_best_judged_peer(self) -> None:
        table = self.bench(0, ROW.format(name="one", status=0) + PEERS)
        self.assertRegex(table, r"one +quick +2.50 +0.04 to 3.00 +3 +BELOW ITS MUST")
        [row] = self.results()
        self.assertEqual([row[key] for key in ("name", "peer", "ratio", "must")], ["one", "quick", 2.5, 3])
        self.assertEqual(row["memory"]["ratio"], 0.25)

    def test_a_machine_that_changes_speed_within_a_round_does_not_move_the_ratio(self) -> None:
        # The medians of the times, 2 and 1, are on different speeds.
        row = ROW.format(name="one", status=0).replace("2 90 1", "1 2 2") + 'peers = { twin = "fake twin 0 1 1 2" }\n'
        self.bench(0, row)
        self.assertEqual([self.results()[0][key] for key in ("ratio", "round_ratios")], [1, [1, 0.5, 1]])

    def test_an_even_number_of_rounds_favours_neither(self) -> None:
        row = ROW.format(name="one", status=0).replace("2 90 1", "1 2") + 'peers = { twin = "fake twin 0 2 1" }\n'
        self.bench(0, row, "--rounds", "2")
        self.assertEqual(self.results()[0]["ratio"], 1)

    def test_runs_corbel_between_its_nearest_peers_forwards_and_backwards(self) -> None:
        peers = PEERS.replace(" }", ', quickest = "fake quickest 0 1 1 1" }', 1)
        self.bench(0, ROW.format(name="one", status=0) + peers)
        self.assertEqual((self.root / "order").read_text().split()[5:],
                         "unjudged slow quickest one quick  quick one quickest slow unjudged".split())

    def test_a_failed_check_gives_no_ratio_and_spares_other_rows(self) -> None:
        self.bench(1, ROW.format(name="wrong", status=1) + BUDGET + ROW.format(name="right", status=0) + BUDGET)
        self.assertEqual([row["ratio"] for row in self.results()], [None, 5])

    def test_the_chart_draws_each_row_on_its_side_of_one_and_marks_a_missed_must(self) -> None:
        behind = ROW.format(name="behind", status=0) + BUDGET.replace("5", "0.5")
        rows = ROW.format(name="ahead", status=0) + BUDGET + behind + ROW.format(name="wrong", status=1) + BUDGET
        self.bench(1, rows, "--chart", "out.svg")
        [column] = ElementTree.parse(self.root / "out.svg").findall("{*}g")
        self.assertEqual([each.text for each in column.findall("{*}text")][-6:],
                         ["ahead", "5.00", "behind", "0.50", "wrong", "failed"])
        ends = {bar.get("fill"): (left := float(bar.attrib["x"]), left + float(bar.attrib["width"])) for bar in
                column.findall("{*}rect")}
        self.assertAlmostEqual(ends["#d55e00"][1], ends["#0072b2"][0], delta=0.2)

    def test_a_name_selects_rows_and_an_unknown_one_lists_them(self) -> None:
        rows = ROW.format(name="one", status=0) + BUDGET + ROW.format(name="two", status=0) + BUDGET
        self.bench(0, rows, "tw")
        self.assertEqual([row["name"] for row in self.results()], ["two"])
        self.assertIn("The rows: one, two", self.bench(2, rows, "three"))

    def test_gives_the_geometric_mean_only_when_all_its_rows_were_measured(self) -> None:
        def rows(status: int) -> str:
            return (ROW.format(name="one", status=0) + BUDGET + ROW.format(name="two", status=status)
                    + BUDGET.replace("5", "20") + '[[mean]]\nname = "both"\nof = ["one", "two"]\nmust = 11\n')

        self.assertRegex(self.bench(0, rows(0)), r"both +geometric mean +10.00 +11 +BELOW ITS MUST")
        self.assertAlmostEqual(self.results()[-1]["ratio"], 10)
        for status, name in [(0, "one"), (1, "")]:
            (self.root / "order").unlink()
            self.bench(status, rows(status), name)
            self.assertNotIn("both", [row["name"] for row in self.results()])
        self.assertIn("rows that exist", self.bench(1, rows(0).replace('"two"]', '"three"]')))

    def test_a_row_of_cases_has_their_geometric_mean_and_is_held_to_its_worst(self) -> None:
        def rows(theirs: str, least: float) -> str:
            self.write("ours", '{"cases": {"near": 1, "far": 4}}\n')
            self.write("theirs", '{"cases": {' + theirs + '}}\n')
            return ('[[row]]\nname = "suite"\ntitle = "a row"\nunit = "step"\ncorbel = "cat ours"\n'
                    f'must = 1.5\nmust_of_each_case = {least}\npeers.other = "cat theirs"\n')

        self.assertRegex(self.bench(0, rows('"near": 8, "far": 2', 0.9)),
                         r"suite +other +2.00 .*BELOW ITS MUST; worst case far 0.50, BELOW 0.9")
        self.assertEqual([case["ratio"] for case in self.results()[0]["cases"].values()], [8, 0.5])
        self.assertNotIn("BELOW", self.bench(0, rows('"near": 8, "far": 2', 0.4)))
        self.assertIn("the same cases", self.bench(1, rows('"near": 8', 0.4)))
        self.assertIn("no measurement", self.bench(1, rows('"near": 8, "far": 0', 0.4)))

    def test_times_a_whole_command_on_its_cores_and_gives_a_hung_peer_another_try(self) -> None:
        self.write("build/bench/bin/stall", STALL, mode=0o755)
        fields = 'peers = { moody = "stall moody" }\ntimed_whole = true\ncores = 1\npeer_hangs_after = 2\n'
        self.assertIn("running it again", self.bench(0, ROW.format(name="one", status=0) + fields))
        [row] = self.results()
        self.assertLess(max(row["programs"]["moody"]["rounds"]), 2)
        self.assertEqual((self.root / "moody.cpus").read_text(), "1\n")
