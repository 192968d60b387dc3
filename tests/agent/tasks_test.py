"""`corbel tasks`, on programs that really hang."""

import json
import os
import signal
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from support import CORBEL, PROGRAMS, SOURCE, AgentCase, Process, eventually, read_line

CPP = SOURCE / "tests/job/hung_job.cpp"
FORTRAN = SOURCE / "tests/agent/hung_images.f90"
BELL = slice(152, 156)  # of a page's header


def line_of(comment: str, source: Path = CPP) -> int:
    lines = source.read_text().splitlines()
    return next(number for number, text in enumerate(lines, 1) if text.endswith((f"// {comment}", f"! {comment}")))


def lines_in(group: Any, source: Path = CPP) -> list[int]:
    return [call["line"] for call in group["stack"] if call["file"].endswith(source.name)]


def groups_at(seen: Any, comment: str, source: Path = CPP) -> list[Any]:
    return [group for group in seen["groups"] if line_of(comment, source) in lines_in(group, source)]


def findings(seen: Any, kind: str) -> list[Any]:
    return [found for found in seen["findings"] if found["kind"] == kind]


class TasksCase(AgentCase):
    program = str(PROGRAMS / "hung_job")

    def setUp(self) -> None:
        super().setUp()
        self.start_agent()

    def hang(self, locales: int, workers: int, *words: str, options: tuple[str, ...] = ()) -> Process:
        job = self.start(CORBEL, "run", "-n", str(locales), "--workers", str(workers), *options, self.program, *words)
        self.assertEqual(read_line(job.stdout), "ready")
        return job

    def tasks_when(self, holds: Callable[[Any], Any]) -> Any:
        """A job says that it is ready a moment before it hangs."""
        def look() -> Any:
            seen = self.ask("tasks", "--timeout", "50")
            return seen if holds(seen) else None
        try:
            return eventually(look)
        except TimeoutError:
            self.fail("it never came to be, and the tasks are now:\n" + self.corbel("tasks"))

    def pids(self) -> list[int]:
        return [process["pid"] for process in self.ask("ps")["jobs"][0]["processes"]]


class Hangs(TasksCase):
    def assert_lock_cycle(self, seen: Any) -> None:
        [one], [other] = groups_at(seen, "wants the second"), groups_at(seen, "wants the first")
        self.assertEqual([found["groups"] for found in seen["findings"]], [sorted([one["id"], other["id"]])])
        self.assertEqual((one["begun_at"]["line"], one["waits_for"], one["waits_at"]["line"]),
                         (line_of("begins one"), "a mutex", line_of("second mutex")))
        self.assertIn(other["id"], one["awaited_groups"])

    def test_a_cycle_of_locks_in_every_leak_mode(self) -> None:
        for mode in ("off", "sites", "stacks", "all"):
            with self.subTest(mode):
                job = self.hang(1, 2, "locks", options=("--leaks", mode))
                self.assert_lock_cycle(self.tasks_when(lambda seen: findings(seen, "cycle")))
                self.assertIn("Deadlock: each of these waits for the next", self.corbel("tasks"))
                self.end(job)
                eventually(lambda: all(each["state"] != "running" for each in self.ask("ps")["jobs"]))

    def test_a_wait_is_timed_from_its_start_and_a_time_limit_makes_no_deadlock(self) -> None:
        self.hang(1, 1, "timed")
        seen = self.tasks_when(lambda seen: any(group["has_deadline"] and group["seconds"] > 1.5
                                                for group in seen["groups"]))
        self.assertEqual(seen["findings"], [])

    def test_a_lock_whose_holder_has_ended(self) -> None:
        self.hang(1, 1, "abandoned")
        seen = self.tasks_when(lambda seen: seen["findings"])
        self.assertEqual([found["kind"] for found in seen["findings"]], ["abandoned_lock"])

    def test_a_cycle_through_every_kind_of_remote_call(self) -> None:
        for transport in ("auto", "ofi"):
            with self.subTest(transport):
                self.hang(3, 1, "calls", options=("--transport", transport))
                seen = self.tasks_when(lambda seen: findings(seen, "cycle"))
                [cycle] = seen["findings"]
                self.assertEqual((cycle["locales"], len(cycle["groups"])), ([0, 1, 2], 5))
                [last] = groups_at(seen, "locks again")
                self.assertEqual((last["kind"], last["locales"], last["awaited_groups"]), ("remote", [0], [1]))

    def test_a_barrier_and_where_the_late_locale_is(self) -> None:
        for transport in ("auto", "ofi"):
            with self.subTest(transport):
                self.hang(4, 1, "barrier", options=("--transport", transport))
                seen = self.tasks_when(lambda seen: [found["locales"] for found in seen["findings"]] == [[2]])
                self.assertIn("Locale 2 has not reached a barrier", seen["findings"][0]["text"])
                self.assertRegex(seen["findings"][0]["text"], rf"locale 2: .*a latch at .*:{line_of('for ever')}")
                waiting = groups_at(seen, "the barrier")
                self.assertEqual(sorted(locale for group in waiting for locale in group["locales"]), [0, 1, 3])

    def test_a_task_that_never_yields_and_those_behind_it(self) -> None:
        self.hang(1, 1, "hog")
        seen = self.tasks_when(lambda seen: findings(seen, "never_yields") and groups_at(seen, "spins"))
        self.assertIn("That holds up 1,000,001 others", seen["findings"][0]["text"])
        self.assertEqual(groups_at(seen, "is held up")[0]["state"], "ready")
        self.assertEqual((seen["groups"][-1]["count"], seen["groups"][-1]["begun_at"]["line"]),
                         (1_000_000, line_of("a million")))

    def test_every_worker_of_every_locale_spins(self) -> None:
        self.hang(2, 2, "spin")
        seen = self.tasks_when(
            lambda seen: sum(group["count"] for group in groups_at(seen, "spins")) == 4
            and {locale for found in findings(seen, "never_yields") for locale in found["locales"]} == {0, 1})
        self.assertEqual({group["state"] for group in groups_at(seen, "spins")}, {"running"})

    def test_a_loop_that_yields_is_no_finding(self) -> None:
        self.hang(1, 1, "yield")
        self.assertEqual(self.tasks_when(lambda seen: seen["groups"][0]["seconds"] < 1)["findings"], [])

    def test_many_short_tasks_are_no_finding(self) -> None:
        self.hang(1, 1, "short")
        self.tasks_when(lambda seen: seen["tasks"] > 1000 and not seen["findings"] and seen["groups"][0]["seconds"] < 1
                        and any(group["state"] == "in_system_call" for group in seen["groups"]))

    def test_a_wait_in_the_kernel_is_not_called_a_computation(self) -> None:
        self.hang(1, 1, "poll")
        seen = self.tasks_when(lambda seen: seen["findings"] and seen["groups"][0]["state"] == "in_system_call")
        self.assertIn("A wait in the kernel", seen["findings"][0]["text"])
        self.assertNotIn("computation", seen["findings"][0]["text"])

    def test_a_job_that_dies_while_it_is_asked_is_shown_as_ended(self) -> None:
        self.hang(1, 1, "poll")
        page = next(self.run_dir.glob("*.page"))
        Path(f"{page}.tasks.new").mkdir()
        pid, before = self.pids()[0], page.read_bytes()[BELL]
        asker = self.start(CORBEL, "tasks", "--timeout", "50", "--json")
        eventually(lambda: page.read_bytes()[BELL] != before)
        os.kill(pid, signal.SIGKILL)
        assert asker.stdout is not None
        self.assertEqual(json.load(asker.stdout)["state"], "killed")

    def test_a_hundred_thousand_blocked_tasks_are_one_group(self) -> None:
        self.hang(1, 2, "crowd", "100000", options=("--stack-size", "64k"))
        seen = self.tasks_when(lambda seen: seen["tasks"] == 100_002)
        crowd = [group for group in seen["groups"] if (group["begun_at"] or {}).get("line") == line_of("the crowd")]
        self.assertEqual(sum(group["count"] for group in crowd), 100_000)
        self.assertLess(len(seen["groups"]), 6)

    def test_a_name_cannot_drive_the_terminal(self) -> None:
        self.hang(1, 1, "name")
        text = eventually(lambda: text if "a latch" in (text := self.corbel("tasks")) else None)
        self.assertIn(r"\x1b[2J", text)
        self.assertNotIn("\x1b", text)

    def test_a_stopped_locale_is_named_and_the_rest_are_shown(self) -> None:
        self.hang(4, 1, "barrier")
        stopped = self.pids()[2]
        os.kill(stopped, signal.SIGSTOP)
        self.addCleanup(os.kill, stopped, signal.SIGCONT)
        seen = self.tasks_when(lambda seen: seen["missing"] and findings(seen, "barrier"))
        self.assertEqual(seen["missing"], [{"locales": [2], "reason": "it is stopped by a signal or a debugger"}])
        self.assertIn("locale 2: no answer", seen["findings"][0]["text"])

    def test_a_locale_that_cannot_answer_is_named_after_the_deadline(self) -> None:
        self.hang(1, 1, "poll")
        Path(f"{next(self.run_dir.glob('*.page'))}.tasks.new").mkdir()
        ended = eventually(lambda: self.call(CORBEL, "tasks", "--timeout", "3", "--json").stdout)
        self.assertEqual(json.loads(ended)["missing"], [{"locales": [0], "reason": "it did not answer in 2 s"}])

    def test_after_a_kill_it_shows_the_last_look_and_says_what_is_unknown(self) -> None:
        job = self.hang(1, 2, "locks")
        self.tasks_when(lambda seen: findings(seen, "cycle"))
        os.kill(self.pids()[0], signal.SIGKILL)
        job.wait()
        self.assert_lock_cycle(self.ask("tasks"))
        self.assertRegex(self.corbel("tasks"), r"(?s)signal 9.*before the end\. What they did after that is not known")

        answer = next(self.run_dir.glob("*.tasks"))
        answer.write_bytes(answer.read_bytes()[:100])
        self.assertIn("its answer is corrupt", self.corbel("tasks"))
        answer.unlink()
        os.mkfifo(answer)
        text = self.corbel("tasks")
        self.assertIn("it had not listed them when it ended", text)
        self.assertRegex(text, "At the end, locale 0 had [2-4] tasks")

    def test_a_job_that_ends_for_its_deadlock_leaves_its_tasks(self) -> None:
        self.assertNotEqual(self.hang(1, 2, "deadlock").wait(), 0)
        self.assert_lock_cycle(self.ask("tasks"))
        self.assertIn("last error: deadlock: every task is waiting", self.corbel("ps"))


class Images(TasksCase):
    def setUp(self) -> None:
        super().setUp()
        self.program = str(self.scratch / "hung_images")
        self.corbel("fc", "-O0", str(FORTRAN), "-o", self.program)

    def test_sync_all_and_the_image_that_sleeps_instead(self) -> None:
        self.hang(3, 1, "barrier")
        seen = self.tasks_when(lambda seen: findings(seen, "barrier") and groups_at(seen, "dozes", FORTRAN))
        self.assertEqual(seen["findings"][0]["locales"], [2])
        [late] = groups_at(seen, "dozes", FORTRAN)
        self.assertEqual((late["state"], lines_in(late, FORTRAN)[1]),
                         ("in_system_call", line_of("calls doze", FORTRAN)))

    def test_a_cycle_of_locks(self) -> None:
        self.hang(3, 1, "locks")
        [cycle] = findings(self.tasks_when(lambda seen: findings(seen, "cycle")), "cycle")
        self.assertEqual(cycle["locales"], [0, 1])
        self.assertRegex(cycle["text"], rf"the holder of a lock at .*:{line_of('wants the second', FORTRAN)}")

    def test_sync_images_against_sync_all(self) -> None:
        self.hang(3, 1, "partners")
        seen = self.tasks_when(lambda seen: findings(seen, "cycle") and findings(seen, "barrier"))
        self.assertRegex(findings(seen, "cycle")[0]["text"], "(?s)SYNC IMAGES.*barrier")
        self.assertEqual(findings(seen, "barrier")[0]["locales"], [0])
        self.assertEqual(findings(seen, "awaited_locale"), [], "the cycle has said that")

    def test_an_error_stop_is_told_with_its_text(self) -> None:
        self.assertEqual(self.hang(3, 1, "stop").wait(), 1)
        self.assertIn("locale 1's last error: ERROR STOP diverged", self.corbel("tasks"))

    def test_an_event_wait_is_timed_from_its_start(self) -> None:
        self.hang(3, 1, "event")
        self.tasks_when(lambda seen: all(group["waits_for"] == "an EVENT POST" and group["least_seconds"] > 0.5
                                         for group in seen["groups"]) and seen["tasks"] == 3)


if __name__ == "__main__":
    unittest.main()
