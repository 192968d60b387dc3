"""The run with libfabric 2 says what it could not fetch, and in CI fails for it. Stand-ins do the fetching."""

import os
import subprocess

from sandbox import TOOLS, Sandbox


class Libfabric2Test(Sandbox):
    def attempt(self, status: int, ci: str, micromamba: str) -> str:
        self.write("micromamba", f"#!/bin/sh\n{micromamba}\n", 0o755)
        self.write("apt-get", "#!/bin/sh\nexit 100\n", 0o755)
        environment = {"PATH": f"{self.root}:{os.environ['PATH']}", "CI": ci, "XDG_CACHE_HOME": str(self.scratch)}
        done = subprocess.run([str(TOOLS / "test_libfabric2.sh")], env=environment, text=True, timeout=60,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout

    def test_only_warns_a_developer_who_is_offline(self) -> None:
        self.assertIn("NOT TESTED: libfabric 2,", self.attempt(0, "", "exit 1"))

    def test_fails_ci_without_the_library(self) -> None:
        for micromamba in ["exit 1", "exit 0"]:
            self.assertIn("NOT TESTED: libfabric 2,", self.attempt(1, "true", micromamba))

    def test_fails_ci_without_the_headers(self) -> None:
        library = self.scratch / "corbel/libfabric2/lib"
        printed = self.attempt(1, "true", f"mkdir -p {library} && touch {library}/libfabric.so.1")
        self.assertIn("NOT TESTED: libfabric 2's headers", printed)
