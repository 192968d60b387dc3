"""Live pages that are too large, or are damaged and mended while they are read, through all that follows the reader:
rates, history, messages, metrics and text."""

import fcntl
import json
import os
import random
import sys
import threading
import unittest
import urllib.request

from support import CORBEL, PATIENCE, AgentCase, read_line

HEADER_BYTES = 160
USED_AT = 72  # where a page's header says how long the page is
QUESTIONS = (["ps"], ["top"], ["leaks"], ["comm", "--over", "0.1"])


def keep_damaging(page: int, intact: bytes, stop: threading.Event) -> None:
    chance = random.Random(1)
    places = [at for at in range(0, len(intact), 8) if at < HEADER_BYTES or any(intact[at:at + 8])]
    while not stop.wait(0.002):
        damaged = bytearray(intact)
        for at in chance.sample(places, 3):
            damaged[at:at + 8] = chance.choice([b"\xff" * 8, b"\xff" * 7 + b"\x7f", chance.randbytes(8)])
        if chance.random() < 0.1:
            os.ftruncate(page, chance.randrange(len(intact)))
        os.pwrite(page, damaged, 0)


class Damage(AgentCase):
    def test_every_answer_is_well_formed_and_keeps_the_intact_locale(self) -> None:
        self.start_page("aaaa0001", "allocate intact.cpp 1 100", locales=2)
        model = self.start_page("aaaa0001", "sites 20 b.cpp", "get b.cpp 2 grid 0 8", locale=1, locales=2)
        self.end(model)
        path = next(self.run_dir.glob("aaaa0001.1.*.page"))
        intact = path.read_bytes()
        page = os.open(path, os.O_RDWR)
        self.addCleanup(os.close, page)
        fcntl.lockf(page, fcntl.LOCK_EX)
        agent = self.start_agent("--metrics", "0")
        url = read_line(agent.stderr).split()[-1]
        stop = threading.Event()
        damager = threading.Thread(target=keep_damaging, args=(page, intact, stop))
        damager.start()
        self.addCleanup(damager.join)
        self.addCleanup(stop.set)

        for question in QUESTIONS * 10:
            text, document = self.call(CORBEL, *question), self.call(CORBEL, *question, "--json")
            self.assertEqual((text.returncode, document.returncode), (0, 0), text.stderr + document.stderr)
            self.assertIn("aaaa0001", text.stdout)
            self.assertNotRegex(text.stdout + text.stderr, r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
            answer = json.loads(document.stdout, parse_constant=self.fail)
            if "leaks" in answer:
                self.assertIn("intact.cpp", [row["file"] for row in answer["leaks"]])
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=PATIENCE) as metrics:
                self.assertIn(b'corbel_memory_live_bytes{job_id="aaaa0001",locale="0"} 100\n', metrics.read())
        self.assertIsNone(agent.poll())

    def test_a_page_over_256_mib_is_left_out_with_a_warning(self) -> None:
        self.start_page("aaaa0001", "allocate intact.cpp 1 100", locales=2)
        self.start_page("aaaa0001", "allocate huge.cpp 1 100", locale=1, locales=2)
        size = (256 << 20) + 64
        with next(self.run_dir.glob("aaaa0001.1.*.page")).open("r+b") as page:
            page.truncate(size)
            page.seek(USED_AT)
            page.write(size.to_bytes(8, sys.byteorder))
        self.start_agent()
        ended = self.call(CORBEL, "leaks", "--json")
        self.assertIn("an agent reads at most 256.0 MiB", ended.stderr)
        self.assertEqual([row["file"] for row in json.loads(ended.stdout)["leaks"]], ["intact.cpp"])


if __name__ == "__main__":
    unittest.main()
