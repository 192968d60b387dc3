"""A scratch folder in which a test writes files and runs one of the scripts in tools/."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOOLS = Path(__file__).resolve().parents[2] / "tools"


class Sandbox(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory())).resolve()
        self.root = self.scratch / "checkout"
        self.root.mkdir()

    def write(self, name: str, text: str, mode: int = 0o644) -> None:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(mode)

    def expect(self, status: int, tool: str, *arguments: str) -> str:
        """Runs the tool, checks its exit status, and returns all that it printed."""
        done = subprocess.run([sys.executable, str(TOOLS / tool), *arguments], cwd=self.root, text=True, timeout=120,
                              env={**os.environ, "XDG_CACHE_HOME": str(self.scratch / "cache")},
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        self.assertEqual(done.returncode, status, done.stdout)
        return done.stdout
