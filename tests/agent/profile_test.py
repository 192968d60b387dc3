"""`corbel profile`, on real jobs. A recording that a test ends by other means is asked for an hour."""

import json
import os
import re
import signal
import unittest
from pathlib import Path
from typing import Any

from support import CORBEL, PATIENCE, PROGRAMS, AgentCase, Process, eventually, read_line, tell

PROGRESS = slice(16, 17)  # of an answer's file
UNDER_WAY, COMPLETE = b"u", b"c"


def ticks_of(profile: Any, locale: int) -> int:
    return sum(sample[6] for sample in profile["samples"] if sample[0] == locale)


class ProfileCase(AgentCase):
    def setUp(self) -> None:
        super().setUp()
        self.environment["CORBEL_WORKERS"] = "1"
        self.agent = self.start_agent()
        self.output = self.scratch / "taken.json"
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.scratch)

    def answers(self) -> list[bytes]:
        """How far each recording of each locale is."""
        found = []
        for path in self.run_dir.glob("*.profile"):
            try:
                found.append(path.read_bytes()[PROGRESS])
            except FileNotFoundError:
                continue
        return found

    def pids(self) -> list[int]:
        return [process["pid"] for process in self.ask("ps")["jobs"][0]["processes"]]

    def stop(self, pid: int) -> None:
        os.kill(pid, signal.SIGSTOP)
        eventually(lambda: all(map(is_stopped_or_gone, Path(f"/proc/{pid}/task").iterdir())))

    def begin(self, locales: int, *options: str, **variables: str) -> Process:
        """Returns once each locale has stored a part for the second time, so that it has samples."""
        known = set(self.run_dir.glob("*.profile"))
        asker = self.start(CORBEL, "profile", "--timeout", "50", *(options or ("--seconds", "1h")), **variables)
        self.assertIn("recording job", read_line(asker.stderr))
        first: dict[Path, bytes] = {}
        renewed: set[Path] = set()

        def all_are_renewed() -> bool:
            for path in set(self.run_dir.glob("*.profile")) - known:
                if first.setdefault(path, stored := path.read_bytes()) != stored:
                    renewed.add(path)
            return len(renewed) == locales
        eventually(all_are_renewed)
        return asker

    def profile_of(self, asker: Process) -> Any:
        said = b"".join(asker.communicate(timeout=PATIENCE)).decode()
        self.assertEqual(asker.returncode, 0, said)
        [path] = re.findall(r"`corbel report (\S+)", said)
        return {**json.loads(Path(path).read_text()), "path": path, "said": said}

    def take(self, *options: str) -> Any:
        return self.profile_of(self.start(CORBEL, "profile", "--timeout", "50", "--seconds", "0.3", *options))

    def assert_whole(self, profile: Any, locales: int) -> None:
        self.assertEqual((profile["workers"], profile["flaws"]), ([1] * locales, []))
        self.assertTrue(all(ticks_of(profile, locale) > 0 for locale in range(locales)))

    def assert_job_ends_well(self, job: Process) -> None:
        tell(job, "end")
        self.assertEqual(job.wait(PATIENCE), 0)


class Taking(ProfileCase):
    def test_every_locale_is_recorded_and_nothing_is_left_behind(self) -> None:
        job = self.start_job(3, "--transport", "ofi")
        first = self.take()
        self.assert_whole(first, 3)
        self.assertEqual(first["path"], f"lively_job-{first['job'][:8]}.profile.json")
        self.assertGreaterEqual(first["length_ns"], 0.29e9)
        self.assertTrue(any(text.endswith("lively_job.cpp") for text in first["strings"]))
        self.assertIn(self.corbel("report", first["path"]), first["said"])

        second = self.take("--rate", "200")
        self.assertEqual((second["path"], second["tick_ns"]), (first["path"].replace(".p", "-2.p"), 5_000_000))
        self.assertEqual(self.answers(), [])
        self.assert_job_ends_well(job)

    def test_a_wait_that_began_earlier_is_not_started_over(self) -> None:
        job = self.start(str(PROGRAMS / "profiled"), "input")
        call = Path(f"/proc/{read_line(job.stdout)}/syscall")
        eventually(lambda: call.read_text().split()[3:4] == [hex(100_000)])
        before = call.read_text()
        self.assertIn("a sleep that began before the profile", "".join(self.take()["flaws"]))
        self.assertEqual(call.read_text(), before)
        self.assert_job_ends_well(job)

    def test_standard_output_gets_the_profile_alone(self) -> None:
        self.start_job(None)
        ended = self.call(CORBEL, "profile", "--timeout", "50", "--seconds", "0.3", "--output", "/dev/stdout")
        self.assert_whole(json.loads(ended.stdout), 1)

    def test_tasks_and_other_profiles_are_served_meanwhile_and_ctrl_c_keeps_the_recording(self) -> None:
        self.start_job(2)
        patient = self.begin(2)
        self.assertEqual(self.ask("tasks", "--timeout", "50")["missing"], [])
        for other in [self.start(CORBEL, "profile", "--timeout", "50", "--seconds", "0.3") for _ in range(3)]:
            self.assert_whole(self.profile_of(other), 2)
        self.assertIsNone(patient.poll())
        os.killpg(patient.pid, signal.SIGINT)
        self.assert_whole(self.profile_of(patient), 2)
        self.assertEqual(len(list(self.scratch.glob("*.profile.json"))), 4)

    def test_a_fifth_asker_is_refused(self) -> None:
        self.start_job(None)
        for _ in range(4):
            self.begin(1)
        self.assert_refused("4 other profiles of it are being taken", "profile")

    def test_a_job_under_profile_keeps_its_rate_and_its_own_profile(self) -> None:
        job = self.start_job(2, "--profile", str(self.output), "--profile-rate", "500")
        taken = self.take()
        self.assert_whole(taken, 2)
        self.assertIn("the rate was 500 Hz", taken["said"])
        self.assert_job_ends_well(job)
        own = json.loads(self.output.read_text())
        self.assert_whole(own, 2)
        self.assertGreater(ticks_of(own, 0), ticks_of(taken, 0))


class Mishaps(ProfileCase):
    def test_what_was_recorded_outlives_the_job(self) -> None:
        for ending in ("end", "exit", "crash"):
            with self.subTest(ending):
                job = self.start_job(2)
                asker = self.begin(2)
                tell(job, ending)
                taken = self.profile_of(asker)
                self.assertEqual(taken["workers"], [1, 1])
                self.assertGreater(ticks_of(taken, 0), 0)
                self.assertIn("locales 0-1 was recorded for a shorter time: it ended before", taken["said"])
                job.wait(PATIENCE)
                self.assert_refused("has ended", "profile")

    def test_a_stopped_locale_is_named_and_holds_up_no_other(self) -> None:
        self.start_job(3)
        _, early, late = self.pids()
        asker = self.begin(3)
        self.stop(late)
        asker.terminate()
        taken = self.profile_of(asker)
        self.assertEqual(taken["workers"], [1, 1, 1])
        self.assertIn("Locale 2 was recorded for a shorter time: it is stopped", taken["said"])

        self.stop(early)
        taken = self.take()
        self.assertEqual(taken["workers"], [1, 0, 0])
        self.assertIn("Each of locales 1-2 is missing: it is stopped", taken["said"])
        for pid in (early, late):
            os.kill(pid, signal.SIGCONT)
        self.assert_whole(self.take(), 3)
        eventually(lambda: not self.answers())

    def test_a_part_over_256_mib_is_left_out_with_a_warning(self) -> None:
        self.start_job(2)
        asker = self.begin(2)
        _, pid = self.pids()
        self.stop(pid)
        [part] = self.run_dir.glob(f"*.1.{pid}.*profile")
        os.truncate(part, 257 << 20)
        asker.terminate()
        taken = self.profile_of(asker)
        self.assertEqual(taken["workers"], [1, 0])
        self.assertIn("Locale 1 is missing: its answer is too large: it may have 256.0 MiB", taken["said"])

    def test_the_recording_of_a_killed_asker_is_dropped(self) -> None:
        self.start_job(2)
        self.begin(2).kill()
        eventually(lambda: not self.answers() and not any(map(is_sampled, self.pids())))

    def test_a_recording_ends_when_its_answer_is_removed(self) -> None:
        self.start_job(None)
        [pid] = self.pids()
        self.begin(1)
        self.stop(self.agent.pid)

        def remove_answer() -> bool:
            for path in self.run_dir.glob("*.profile"):
                path.unlink(missing_ok=True)
            return not is_sampled(pid)
        eventually(remove_answer)

    def test_a_locale_stops_by_itself_when_asker_and_agent_are_killed(self) -> None:
        self.start_job(None)
        [pid] = self.pids()
        asker = self.start(CORBEL, "profile", "--seconds", "3")
        eventually(lambda: self.answers() and is_sampled(pid))
        self.stop(self.agent.pid)
        for process in (asker, self.agent):
            self.end(process)
        eventually(lambda: self.answers() == [COMPLETE] and not is_sampled(pid))

    def test_the_next_agent_gets_the_recording_of_one_that_was_killed(self) -> None:
        self.start_job(2)
        asker = self.begin(2)
        begun = set(self.run_dir.glob("*.profile"))
        self.stop(asker.pid)
        self.end(self.agent)
        self.start_agent()
        self.assertEqual(self.answers(), [UNDER_WAY] * len(begun))
        asker.send_signal(signal.SIGCONT)
        asker.send_signal(signal.SIGINT)
        self.assert_whole(self.profile_of(asker), 2)
        self.assertEqual(self.answers(), [])

    def test_a_profile_that_cannot_be_saved_where_it_should_is_saved_elsewhere(self) -> None:
        self.start_job(None)
        (self.scratch / "going").mkdir()
        asker = self.begin(1, "--seconds", "1h", "--output", "going/taken.json", TMPDIR=str(self.scratch))
        (self.scratch / "going").rmdir()
        asker.send_signal(signal.SIGINT)
        said = asker.communicate(timeout=PATIENCE)[1].decode()
        self.assertEqual(asker.returncode, 1)
        [path] = re.findall(r"The profile is in (\S+) instead", said)
        self.assert_whole(json.loads(Path(path).read_text()), 1)

    def test_bad_arguments_are_refused_before_anything_is_recorded(self) -> None:
        self.assert_refused("no job is running", "profile")
        self.start_job(None)
        for seconds in ("0", "-1", "nan", "2h", "soon", ""):
            self.assert_refused("give seconds from 0.1 to 3600", "profile", "--seconds", seconds)
        self.assert_refused("from 10 to 10000", "profile", "--rate", "9")
        self.assert_refused("Did you mean --seconds?", "profile", "--secnods", "1")
        self.assert_refused("no job has the id", "profile", "--job", "zz")
        for output, message in (("no/such.json", "cannot write"), (".", "cannot write"), ("", "is empty")):
            self.assert_refused(message, "profile", "--seconds", "1h", "--output", output)

    def test_a_locale_that_takes_no_such_inquiry_is_named(self) -> None:
        self.start_page("aaaa0001")
        self.assert_refused("its Corbel cannot be profiled", "profile", "--timeout", "3")


def is_stopped_or_gone(thread: Path) -> bool:
    try:
        return (thread / "stat").read_text().rpartition(") ")[2].startswith("T")
    except (FileNotFoundError, ProcessLookupError):
        return True


def is_sampled(pid: int) -> bool:
    return bool(Path(f"/proc/{pid}/timers").read_text())


if __name__ == "__main__":
    unittest.main()
