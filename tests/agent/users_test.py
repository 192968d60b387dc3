"""Root's agent for all users of a host."""

import json
import os
import resource
import shutil
import socket
import unittest
import urllib.request
from contextlib import ExitStack

from support import BUILD, PATIENCE, AgentCase, eventually, read_line, tell

ADA, BOB = 61001, 61002


def can_change_user() -> bool:
    with open("/proc/self/uid_map") as ranges:
        return os.geteuid() == 0 and any(int(line.split()[2]) > BOB for line in ranges)


@unittest.skipUnless(can_change_user(), "only root can start other users' jobs")
class Users(AgentCase):
    def setUp(self) -> None:
        super().setUp()
        self.scratch.chmod(0o755)
        # The build may be where other users cannot go.
        for program in ("bin/corbel", "libexec/corbel/corbel-watch", "tests/bin/page_owner"):
            (self.scratch / program).parent.mkdir(parents=True)
            shutil.copy(BUILD / program, self.scratch / program)
        for user, job in ((ADA, "aaaa0001"), (BOB, "bbbb0002")):
            self.home(user)
            owner = self.start(*self.run_as(user, "tests/bin/page_owner"), job, "0", "1")
            self.assertEqual(read_line(owner.stdout), "ready")
            tell(owner, f"allocate {job}.cpp 1 100")
            self.assertEqual(read_line(owner.stdout), "ok")
        self.corbel("keys")
        self.socket = str(self.scratch / "host.sock")
        self.agent = self.start_agent("--all-users", "--run-dirs", f"{self.scratch}/run-*", "--listen", self.socket,
                                      "--listen", "127.0.0.1:0", "--metrics", "0")
        self.port, self.metrics = (read_line(self.agent.stderr).split()[-1] for _ in range(2))

    def home(self, user: int) -> None:
        (self.scratch / f"run-{user}").mkdir(0o700)
        os.chown(self.scratch / f"run-{user}", user, user)

    def run_as(self, user: int, program: str = "bin/corbel") -> list[str]:
        return ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups",
                "env", f"CORBEL_RUN_DIR={self.scratch}/run-{user}", str(self.scratch / program)]

    def jobs_for(self, user: int) -> list[str]:
        ended = self.call(*self.run_as(user), "ps", "--json", "--agent", self.socket)
        self.assertEqual(ended.stderr, "")
        return sorted(job["id"] for job in json.loads(ended.stdout)["jobs"])

    def test_each_sees_their_own_and_root_sees_all(self) -> None:
        self.assertEqual([self.jobs_for(user) for user in (ADA, BOB, BOB + 1, 0)],
                         [["aaaa0001"], ["bbbb0002"], [], ["aaaa0001", "bbbb0002"]])
        for command in ("leaks", "tasks"):
            ended = self.call(*self.run_as(ADA), command, "--job", "bbbb0002", "--agent", self.socket)
            self.assertIn("no job has the id", ended.stderr)
        ended = self.call(*self.run_as(ADA), "profile", "--job", "bbbb0002", "--agent", self.socket,
                          "--output", "/dev/null")
        self.assertIn("no job has the id", ended.stderr)
        self.assertIn("is for root", self.call(*self.run_as(ADA), "agent", "--all-users").stderr)

    def test_a_users_certificate_shows_their_jobs_alone(self) -> None:
        self.corbel("keys", "--user", str(BOB), "--output", str(self.scratch / "bob"))
        jobs = self.ask("ps", "--agent", self.port, "--keys", str(self.scratch / "bob"))["jobs"]
        self.assertEqual([(job["id"], job["user"]) for job in jobs], [("bbbb0002", str(BOB))])

    def test_links_to_another_users_pages_show_nothing(self) -> None:
        page = next((self.scratch / f"run-{BOB}").glob("*.page"))
        os.link(page, self.scratch / f"run-{ADA}" / "hard.0.1.page")
        (self.scratch / f"run-{ADA}" / "soft.0.1.page").symlink_to(page)
        (self.scratch / "run-link").symlink_to(page.parent)
        os.lchown(self.scratch / "run-link", ADA, ADA)
        self.assertEqual(self.jobs_for(ADA), ["aaaa0001"])

    def test_one_users_idle_connections_do_not_shut_out_another(self) -> None:
        resource.prlimit(self.agent.pid, resource.RLIMIT_NOFILE, (200, 200))
        with ExitStack() as connections:
            os.seteuid(ADA)
            try:
                for _ in range(250):
                    connections.enter_context(socket.socket(socket.AF_UNIX)).connect(self.socket)
            finally:
                os.seteuid(0)
            self.assertEqual(self.jobs_for(BOB), ["bbbb0002"])
        eventually(lambda: "aaaa0001" in self.call(*self.run_as(ADA), "ps", "--agent", self.socket).stdout)

    def test_eight_directories_of_a_user_are_served(self) -> None:
        for number in range(8):
            further = self.scratch / f"run-{ADA}-{number}"
            further.mkdir(0o700)
            os.chown(further, ADA, ADA)
            *as_ada, _, program = self.run_as(ADA, "tests/bin/page_owner")
            owner = self.start(*as_ada, f"CORBEL_RUN_DIR={further}", program, f"cccc000{number}", "0", "1")
            self.assertEqual(read_line(owner.stdout), "ready")
        eventually(lambda: len(self.jobs_for(ADA)) >= 8)
        self.assertEqual(self.jobs_for(ADA), ["aaaa0001", *(f"cccc000{number}" for number in range(7))])
        self.assertEqual(self.jobs_for(BOB), ["bbbb0002"])

    def test_metrics_name_no_job(self) -> None:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(self.metrics, timeout=PATIENCE) as answer:
            text = answer.read().decode()
        self.assertIn("corbel_host_memory_live_bytes 200", text)
        self.assertNotRegex(text, "aaaa0001|bbbb0002|page_owner")


if __name__ == "__main__":
    unittest.main()
