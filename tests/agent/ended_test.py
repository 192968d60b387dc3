"""Jobs that ended while no agent ran, and jobs whose agent comes and goes."""

import os
import re
import signal
import time
import unittest
from pathlib import Path
from typing import Any, Optional

from support import CORBEL, PATIENCE, AgentCase, Process, eventually, line_of_the_leak, read_line, tell


class Ended(AgentCase):
    def last_word_on(self, job: Process, order: Optional[str]) -> Any:
        if order is not None:
            tell(job, order)
        job.wait(PATIENCE)
        self.assertFalse((self.run_dir / "agent.sock").exists())
        agent = self.start_agent()
        seen, report = self.ask("ps")["jobs"][0], self.ask("leaks")
        self.assertIn(line_of_the_leak(), [row["line"] for row in report["leaks"]])
        self.assertEqual(report["incomplete"], seen["state"] != "finished")
        self.assertGreaterEqual(seen["ended"], seen["started"])
        for command in ("ps", "top", "leaks", "comm"):
            self.assertIn(seen["ending"], self.corbel(command))
        agent.terminate()
        agent.wait(PATIENCE)
        return seen["state"], seen["exit_status"], seen["ending"]

    def test_under_corbel_run(self) -> None:
        self.assertEqual(self.last_word_on(self.start_job(2), "end"), ("finished", 0, ""))
        self.assertEqual(self.last_word_on(self.start_job(2), "exit"),
                         ("failed", 3, "locale 1 exited with status 3 without calling corbel_finalize"))
        state, status, ending = self.last_word_on(self.start_job(3), "crash")
        self.assertEqual((state, status), ("killed", 139))
        self.assertIn("locale 2 was killed by signal 11", ending)

    def test_with_no_launcher(self) -> None:
        self.assertEqual(self.last_word_on(self.start_job(None), "end"), ("finished", 0, ""))
        self.assertEqual(self.last_word_on(self.start_job(None), "exit")[:2], ("failed", 3))
        self.assertEqual(self.last_word_on(self.start_job(None), "crash"),
                         ("killed", 139, "locale 0 was killed by signal 11 (SIGSEGV)"))
        job = self.start_job(None)
        job.kill()
        state, status, ending = self.last_word_on(job, None)
        self.assertEqual((state, status), ("killed", None))
        self.assertIn("SIGKILL", ending)
        # Nobody knows when that one died.
        self.assertEqual(["<" in line for line in self.corbel("ps").splitlines() if "lively_job" in line],
                         [True, False, False, False])

    def test_a_failure_comes_with_the_last_error(self) -> None:
        self.start_agent()
        for locales in (None, 2):
            for order, ending in (("throw", "status 1; locale 0's last error: no convergence; after 9 steps$"),
                                  ("table", "last error: 2 leaks$"),
                                  ("misuse", f"; locale {(locales or 1) - 1}'s last error: a mutex that is not locked"),
                                  ("recover", "^$")):
                with self.subTest(locales=locales, order=order):
                    job = self.start_job(locales)
                    tell(job, order)
                    job.wait(PATIENCE)
                    latest = max(self.ask("ps")["jobs"], key=lambda each: float(each["started"]))
                    self.assertRegex(latest["ending"], ending)

    def test_a_job_ended_when_its_last_witness_says_and_not_when_it_is_found_dead(self) -> None:
        killed, follower = (self.start_page("aaaa0001", locale=locale, locales=2) for locale in range(2))
        self.end(killed)
        tell(follower, "lose link")
        self.assertEqual(read_line(follower.stdout), "ok")
        self.end(follower)
        over = time.time()
        self.start_agent()
        self.assertLessEqual(self.ask("ps")["jobs"][0]["ended"], over + 0.001)
        self.assertNotIn("<", self.corbel("ps"))

    def test_an_agent_sees_the_page_of_a_locale_whose_process_id_it_has(self) -> None:
        self.end(self.start_page("aaaa0001"))
        agent = self.start_agent()
        next(self.run_dir.glob("*.page")).rename(self.run_dir / f"aaaa0001.0.{agent.pid}.page")
        self.assertEqual([job["id"] for job in self.ask("ps")["jobs"]], ["aaaa0001"])

    def test_a_running_job_goes_before_a_newer_one_that_has_ended(self) -> None:
        self.start_page("aaaa0001")
        self.end(self.start_page("bbbb0002"))
        self.start_agent()
        self.assertEqual([job["id"] for job in self.ask("ps")["jobs"]], ["aaaa0001", "bbbb0002"])
        self.assertEqual(self.ask("leaks")["job"], "aaaa0001")

    def test_a_live_process_with_a_dead_pages_pid_is_not_taken_for_it(self) -> None:
        self.end(self.start_page("aaaa0001"))
        page = next(self.run_dir.glob("*.page"))
        with page.open("r+b") as file:
            file.seek(56)
            file.write(os.getpid().to_bytes(4, "little"))
        page.rename(self.run_dir / f"aaaa0001.0.{os.getpid()}.page")
        self.start_agent()
        process = self.ask("ps")["jobs"][0]["processes"][0]
        self.assertEqual((process["pid"], process["state"], process["resident"]), (os.getpid(), "killed", 0))

    def test_a_stopped_job_is_shown_so_and_a_stopped_or_killed_agent_is_nothing_to_a_job(self) -> None:
        job, agent = self.start_job(None), self.start_agent()
        job.send_signal(signal.SIGSTOP)
        eventually(lambda: " suspended " in self.corbel("ps"))
        job.send_signal(signal.SIGCONT)
        agent.send_signal(signal.SIGSTOP)
        os.waitpid(agent.pid, os.WUNTRACED)
        self.assert_refused("did not answer in 0.2 s", "ps", "--timeout", "0.2")
        agent.kill()
        tell(job, "end")
        self.assertEqual(job.wait(PATIENCE), 0)

    def test_a_long_top_outlives_its_agent_and_leaves_no_zombie(self) -> None:
        owner = self.start_page("aaaa0001")
        top = self.start(CORBEL, "top", "--json", "--interval", "0.1")
        self.assertIn("aaaa0001", read_line(top.stdout))
        agent = int(re.findall(r"pid (\d+)", self.call(CORBEL, "agent", "--exit-when-idle", "1").stderr)[0])
        os.kill(agent, signal.SIGKILL)
        eventually(lambda: not Path(f"/proc/{agent}").exists())
        owner.kill()
        self.assertIn(b"such as SIGKILL", top.communicate(timeout=PATIENCE)[0])
        self.assertEqual(top.returncode, 0)


if __name__ == "__main__":
    unittest.main()
