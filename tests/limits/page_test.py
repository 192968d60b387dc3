#!/usr/bin/python3
"""Each figure in docs/limits.md is that of the code. Most constants are private to a file, so they are read as text."""

import functools
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INT64_MAX = 2**63 - 1


@functools.cache
def text_of(place: str) -> str:
    """A file, or all sources beneath a folder."""
    path = ROOT / place
    files = [path] if path.is_file() else [each for each in path.rglob("*") if each.suffix in (".cpp", ".hpp", ".h")]
    return "\n".join(each.read_text() for each in files)


def value_of(expression: str) -> int:
    plain = re.sub(r"[\w:]+\{(\d+)\}", r"\1", expression.replace("'", ""))
    plain = re.sub(r"(?<=\d)(ULL|U)\b", "", plain)
    if not re.fullmatch(r"[\d <*()+-]+", plain):
        raise ValueError(f"not arithmetic on whole numbers: {expression}")
    return int(eval(plain))


def found(place: str, pattern: str) -> list[int]:
    """The values of the groups of the one match."""
    matches = list(re.finditer(pattern, text_of(place)))
    if len(matches) != 1:
        raise LookupError(f"{place} has {len(matches)} matches of {pattern}")
    return [value_of(each) for each in matches[0].groups()]


def named(place: str, name: str) -> int:
    return found(place, rf"(?:constexpr [\w:]+|enum \{{) {name} = ([^;]+?)(?: \}})?;")[0]


def figures_of_code() -> dict[str, list[int]]:
    """By the start of a row's first cell."""
    options = "rt/base/options.cpp"
    most_size = named(options, "most_size")
    return {
        "Locales": [named("rt/base", "max_locales")],
        "Workers": [named("rt/base", "max_workers")],
        "`--stack-size`": found(options, r"stack_size = parse_size_within\(value, (.+?), (.+?)\)"),
        "`--memory-limit`": found(options, r"\? 0 : parse_size_within\(value, (.+?), most_size") + [most_size],
        "`--jit-cache-size`": found(options, r"cache_size = parse_size_within\(value, (.+?), most_size") + [most_size],
        "`--link-timeout`": [named(options, "least"), named(options, "most")],
        "`--profile-rate`": [named("rt/base", "least_profile_rate"), named("rt/base", "most_profile_rate")],
        "Tasks of one": found("rt/task", r"if \(count > (.+?)\) return fail\(CORBEL_BAD_ARGUMENT, \"a coforall"),
        "Calls of `blocking`": [named("rt/task", "most_threads")],
        "A size that comes": [named("rt/base", "max_buffer_bytes")],
        "An error's payload": [named("rt/base", "max_buffer_bytes")],
        "Segments": [named("rt/mem", "max_segments") - 1],  # 0 stands for memory outside the heap
        "Dimensions of a strided": [named("include", "CORBEL_MAX_DIMENSIONS")],
        "An offset": [INT64_MAX],
        "An aggregator's": [named("rt/comm/aggregate", "least_memory")],
        "Locales in the list": [named("rt/base", "max_locales")],
        "Rank of a domain": [named("include", "CORBEL_MAX_RANK")],
        "Indices of a domain": [INT64_MAX],
        "Bytes of an array": [INT64_MAX],
        "Tiles": [named("rt/array", "max_tiles")],
        "Width of a halo": [named("rt/array", "max_halo")],
        "Rank and corank": [named("backends/coarray", "max_rank")],
        "Values of one constant": [named("rt/jit", "most_values")],
        "Combinations of a kernel's": [named("rt/jit", "most_variants")],
        "A constant array": [named("rt/jit", "most_constant_bytes")],
        "An array that a kernel": [named("rt/gpu", "largest_object")],
        "Nesting": [named("rt/gpu", "deepest_nesting")],
        "Steps of reading": [named("rt/gpu", "most_steps")],
        "Sites of a locale": [named("rt/telemetry", "max_sites") - 2],  # "(unknown)" and "(other sites)"
        "Combinations of site": [named("rt/telemetry", "max_traffic_rows")],
        "A site's file": [named("rt/telemetry", "max_text")],
        "The command line": found("rt/telemetry", r"std::array<char, (\d+)> command;"),
        "Frames of one task": [named("rt/telemetry/stack/walk.hpp", "most_frames")],
        "Stacks with leaks": [named("rt/leakcheck", "most_exact_groups")],
        "Executables": [named("rt/telemetry", "most_modules")],
        "Distinct frames": [named("rt/task", "most_nodes")],
        "Events": [named("rt/task", "most_events")],
        "Suppressions": [named("rt/base", "most_typed_file_bytes")],
        "A report, baseline": [named("rt/base", "most_saved_file_bytes")],
        "A source file": [named("rt/leakcheck", "most_source_bytes")],
        "The header of a NumPy": [named("rt/array", "longest_header")],
        "Response files": [named("cli/lint", "most_nested_files")],
        "Agents": [named("agent", "most_addresses")],
        "The file name of a socket": found("agent", r"Use one of at most (\d+) bytes"),
        "A telemetry page": [named("agent", "most_page_bytes")],
        "The rows of one job's": [named("agent/site_tables.cpp", "most_bytes")],
        "`corbel profile --seconds`": [named("rt/telemetry", "most_seconds")],
        "Profiles that are taken": [named("rt/job", "most_at_once")],
        "One locale's part": found("agent", r"(?s)(?:class|struct) locale_part \{.*?most_bytes = (.+?);"),
        "Started tasks": [named("rt/task", "most_started_tasks")],
        "Kinds of task": [named("rt/telemetry/task_list.hpp", name) for name in ("most_asked", "most_frames")],
        "Sites of a job": [named("agent", "most_sites")],
        "Jobs, and their locales": [named("agent", "most_metric_jobs"), named("agent", "most_metric_locales")],
        "A name in a metric's": [named("agent", "most_label_bytes")],
        "A gRPC request": [named("agent", "most_request_bytes")],
        "Streams": [named("agent", "most_streams_of_a_user")],
        "Calls at once": [named("agent", "most_calls_of_a_connection")],
        "Connections": [named("agent", "most_connections_of_a_user")],
        "Run directories": [named("agent", "most_directories_of_a_user")],
    }


def figures_in(cell: str) -> list[int]:
    shifts = {"": 0, "KiB": 10, "MiB": 20, "GiB": 30, "EiB": 60}
    return [2 ** int(power) - bool(less) if power else int(digits.replace(",", "")) << shifts[unit]
            for power, less, digits, unit in re.findall(r"2\^(\d+)( - 1)?|(\d[\d,]*)(?: ([KMGE]iB))?", cell)]


class LimitsPage(unittest.TestCase):
    def test_reads_figures_as_the_page_and_the_code_write_them(self) -> None:
        self.assertEqual(figures_in("64 KiB to 2^30 - 1, or 1,024 and 2^4"), [65536, 2**30 - 1, 1024, 16])
        self.assertEqual(value_of("(std::int64_t{1} << 30U) - 1'000"), 2**30 - 1000)

    def test_every_figure_is_the_codes_and_every_constant_has_its_row(self) -> None:
        code = figures_of_code()
        page: dict[str, list[int]] = {}
        for limit, value in re.findall(r"(?m)^\| (.+?) \| (.+?) \| .+ \|$", text_of("docs/limits.md")):
            if figures := figures_in(value):
                start = max((each for each in code if limit.startswith(each)), key=len, default=limit)
                self.assertNotIn(start, page)
                page[start] = figures
        self.maxDiff = None
        self.assertEqual(page, code)


if __name__ == "__main__":
    unittest.main()
