"""./dev installs only what is missing, and removes nothing unasked. The system's tools are replaced by functions."""

import subprocess

from sandbox import TOOLS, Sandbox

SYSTEM = """
is_debian_12() { true; }
is_installed() { [[ $1 != shellcheck ]]; }
id() { echo 0; }
env() { shift; "$@"; }
sudo() { echo -n "sudo " >>calls; "$@"; }
apt-get() { if [[ $1 == --simulate ]]; then echo "${PLAN-}"; else echo "apt-get $*" >>calls; fi; }
CI=
"""


class PackagesTest(Sandbox):
    def need(self, status: int, groups: str, change: str = "", call: str = "need_packages") -> tuple[str, str]:
        """What was printed, and what was run."""
        self.write("calls", "")
        script = f'source "$0"\n{SYSTEM}\n{change}\n{call} {groups}'
        done = subprocess.run(["bash", "-c", script, str(TOOLS / "common.sh")], cwd=self.root, text=True, timeout=60,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout, (self.root / "calls").read_text()

    def test_is_silent_when_nothing_is_missing(self) -> None:
        self.assertEqual(self.need(0, "library"), ("", ""))

    def test_lists_and_installs_only_the_missing(self) -> None:
        printed, calls = self.need(0, "library shell")
        self.assertIn("Installing: shellcheck\n", printed)
        self.assertRegex(calls, r"^apt-get .* update\napt-get .* install shellcheck\n$")

    def test_a_build_with_tests_gets_what_they_look_for_before_it_is_configured(self) -> None:
        change = 'root=$PWD; is_installed() { [[ $1 != clang-19 ]]; }; cmake() { echo cmake >>calls; }'
        self.write("CMakePresets.json", "")
        self.write("build/asan/kept", "")
        self.write("build/release/kept", "")
        self.assertRegex(self.need(0, "asan", change, "configure")[1], r" install clang-19\ncmake\n$")
        self.assertEqual(self.need(0, "release", change, "configure")[1], "cmake\n")

    def test_uses_sudo_when_not_root(self) -> None:
        self.assertRegex(self.need(0, "shell", "id() { echo 1000; }")[1], r"\nsudo apt-get .* install shellcheck\n$")

    def test_stops_before_removing_a_package(self) -> None:
        printed, calls = self.need(1, "shell", "PLAN='Remv precious [1.0]'")
        self.assertIn("would remove them: precious", printed)
        self.assertNotIn(" install ", calls)

    def test_only_names_the_packages_on_another_system(self) -> None:
        printed, calls = self.need(0, "shell", "is_debian_12() { false; }")
        self.assertIn("equivalents of: git shellcheck", printed)
        self.assertEqual(calls, "")
