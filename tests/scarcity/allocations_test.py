"""Fails each request for memory or a thread in turn, while a job starts, makes an array and does its work."""

import itertools
import re
import subprocess
from collections import Counter

from starving import CORBEL, IS_THOROUGH, SHAPES, STARVED, Ending, StarvingCase, main

KINDS = ["local", "block", "stencil", "cyclic", "block_cyclic", "replicated", "tiled", "sparse", "strings", "large"]
ERRANDS = ["transfers", "scattered", "overlapped", "aggregates", "tasks", "waits", "calls", "collectives",
           "teams", "objects", "far_free", "loops", "moves", "bad_transfers", "bad_aggregates", "bad_calls"]
PLACES = [("alone", 0), ("shm", 0), ("shm", 1), ("ofi", 0), ("ofi", 1)]
MANNERS = ["once", "lasting"]
CAUSE = "memory|thread|No space left"
# Those that crash, hang or exit when their own request fails. docs/fuzzing.md lists them.
CARELESS = ("libhwloc", "libfabric", "libnuma")


def callers(ending: Ending) -> list[tuple[str, str]]:
    """The module and offset of each caller of the last request that was failed, innermost first."""
    faults = re.findall(r"(?m)^fault:(.*)$", ending.err)
    return re.findall(r" (\S*)\+(\w+)", faults[-1]) if faults else []


def careless_asker(ending: Ending) -> str | None:
    """The careless library that made the request, by itself or through one that it uses. None calls Corbel back."""
    names = (module.rpartition("/")[2].partition(".")[0] for module, _ in callers(ending))
    return next((name for name in names if name.startswith(CARELESS)), None)


def describe(ending: Ending, program: str) -> str:
    lines = []
    for module, offset in callers(ending)[2:]:
        named = subprocess.run(["addr2line", "-Cfips", "-e", module or program, offset], capture_output=True,
                               text=True, check=False)
        lines += [re.sub(r"(.{70}).* at ", r"\1 at ", line) for line in named.stdout.splitlines() if "pp:" in line]
    return re.sub(r"(?m)^fault:.*\n", "", str(ending)) + "\nThe request came from:\n" + "\n".join(lines)


class Allocations(StarvingCase):
    def setUp(self) -> None:
        super().setUp()
        self.tally: Counter[str] = Counter()
        self.reported: set[tuple[tuple[str, str], ...]] = set()

    def tearDown(self) -> None:
        print(self.id(), dict(self.tally))

    def judge(self, ending: Ending, command: list[str], program: str, may_end_with: str | None) -> None:
        if ending.worked():
            self.tally["worked"] += 1
        elif may_end_with and ending.says(may_end_with):
            self.tally["ended with a message"] += 1
        elif asker := careless_asker(ending):
            self.tally[f"lost in {asker}"] += 1
        elif (place := tuple(callers(ending)[:5])) not in self.reported:
            self.reported.add(place)
            with self.subTest(" ".join(command)):
                self.fail(describe(ending, program))

    def sweep_start(self, resource: str, sample: dict[tuple[str, int, str], int]) -> None:
        """`sample` gives the step between requests for some shapes, locales and manners."""
        program = STARVED + ("_of_malloc" if resource == "malloc" else "")
        every = {(shape, locale, manner): 1 for shape, locale in PLACES for manner in MANNERS}
        for (shape, locale, manner), step in (every if IS_THOROUGH else sample).items():
            for request in itertools.count(step, step):
                command = [*SHAPES[shape], program, "start", resource, str(locale), manner, str(request)]
                ending = self.run_job(command)
                if not callers(ending):
                    self.assertTrue(ending.worked(), ending)
                    break
                self.judge(ending, command, program, CAUSE)
        self.assertGreater(self.tally.total(), self.tally["worked"])

    def test_start_without_new(self) -> None:
        self.sweep_start("new", {("alone", 0, "lasting"): 3, ("shm", 1, "once"): 7, ("shm", 1, "lasting"): 5,
                                 ("ofi", 1, "lasting"): 45})

    def test_start_without_mappings_and_threads(self) -> None:
        self.sweep_start("system", {("alone", 0, "once"): 1, ("shm", 1, "lasting"): 1})

    def test_start_without_malloc(self) -> None:
        self.sweep_start("malloc", {("alone", 0, "lasting"): 13})

    def sweep_work(self, shape: str, words: list[str], at_once: int) -> None:
        """Each job takes `at_once` requests. Only a new job makes those that are for tables which it then keeps."""
        # Work that others wait for cannot be refused, so a lasting shortage may end the job.
        may_end = "there is no memory|cannot map shared memory" if "lasting" in words else None
        request = 1
        while True:
            command = [*SHAPES[shape], STARVED, *words, str(request), str(request + at_once - 1), "plan"]
            ending = self.run_job(command)
            (self.scratch / "plan").unlink(missing_ok=True)
            self.tally["faults"] += ending.err.count("fault:")
            self.judge(ending, command, STARVED, may_end)
            tried = re.findall(r"request (\d+)", ending.out)
            if "no more requests" in ending.out or not tried:
                return
            request = int(tried[-1]) + 1

    def test_arrays_after_one_refusal(self) -> None:
        # This also finds the blocks of operator new that are lost.
        self.environment.update(CORBEL_LEAKS="all", CORBEL_FAIL_ON_LEAK="1")
        for (shape, locale), kind in itertools.product(PLACES, KINDS):
            if IS_THOROUGH or shape == "shm" or (shape, locale, kind) == ("ofi", 1, "stencil"):
                self.sweep_work(shape, [kind, "new", str(locale), "once"], 1000)
        self.assertGreater(self.tally["faults"], 100)

    def test_arrays_when_the_error_is_refused_too(self) -> None:
        for (shape, locale), kind, in_a_row in itertools.product(PLACES, KINDS, "234"):
            if IS_THOROUGH or (shape, kind) == ("shm", "block"):
                self.sweep_work(shape, [kind, "new", str(locale), in_a_row], 1000)
        self.assertGreater(self.tally["faults"], 30)

    def test_errands(self) -> None:
        for shape, errand, locale, in_a_row in itertools.product(("shm", "ofi"), ERRANDS, "01", "1234"):
            self.environment["CORBEL_FAIL_ON_LEAK"] = "0" if errand == "teams" else "1"
            if IS_THOROUGH or (shape, in_a_row) == ("shm", "4" if errand == "bad_aggregates" else "1"):
                self.sweep_work(shape, [errand, "new", locale, in_a_row], 1000)
        self.assertGreater(self.tally["faults"], 300)

    def test_a_call_that_part_of_its_tree_refuses(self) -> None:
        for locale in range(1, 7):
            command = [CORBEL, "run", "-n", "7", "--workers", "1", "--fail-on-leak", STARVED, "collectives", "new",
                       str(locale), "3", "1", "1000", f"plan{locale}"]
            ending = self.run_job(command)
            self.assertIn("fault:", ending.err)
            self.judge(ending, command, STARVED, None)

    def test_the_first_question_about_the_world(self) -> None:
        self.sweep_work("shm", ["world", "new", "1", "once"], 1)
        self.assertGreater(self.tally["faults"], 3)

    def test_a_gpu_driver_that_finds_no_memory_is_not_taken_for_absent(self) -> None:
        # The first few requests are for the thread that looks.
        endings = (self.run_job([*SHAPES["shm"], STARVED + "_of_malloc", "gpus", "malloc", "0", "once", request,
                                 request, f"plan{request}"]) for request in map(str, range(1, 20)))
        self.assertTrue(any(ending.worked() and re.search("libcuda.* cannot be loaded: Cannot allocate", ending.err)
                            for ending in endings))

    def test_first_arrays(self) -> None:
        for (shape, locale), kind, resource, manner in itertools.product(PLACES, KINDS, ("new", "system"), MANNERS):
            if IS_THOROUGH or (shape, kind, manner) == ("shm", "block", "lasting" if resource == "new" else "once"):
                self.sweep_work(shape, [kind, resource, str(locale), manner], 1)
        self.assertGreater(self.tally["faults"], 20)

    def test_arrays_at_the_memory_limit(self) -> None:
        self.environment.update(CORBEL_MEMORY_LIMIT="4M", CORBEL_FAIL_ON_LEAK="1")
        for (shape, locale), kind in itertools.product(PLACES, KINDS):
            if IS_THOROUGH or shape == "shm":
                with self.subTest(shape=shape, locale=locale, kind=kind):
                    ending = self.run_job([*SHAPES[shape], STARVED, "heap", kind, str(locale)])
                    self.assertTrue(ending.worked(), ending)
                    refusals = int(ending.out.split()[0])
                    self.assertEqual(refusals > 0, kind != "local" or locale == 0)
                    self.tally["refusals"] += refusals


if __name__ == "__main__":
    main()
