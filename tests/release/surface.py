#!/usr/bin/python3
"""Lists what a build promises its users, a line for each thing. `surface.py FOLDER` records that for a release."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2  # type: ignore[import]

import c_abi

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CORBEL_BUILD", "build/test")).resolve()
CORBEL = BUILD / "bin/corbel"
SAMPLES = SOURCE / "tests/release/1.0/samples"
# Between them they have every field that is left out when empty.
REPORTS = ("report.json", "report_of_all.json", "report_of_crash.json")
WATCHED = BUILD / "tests/bin/watched_1.0"
PATIENCE = 120


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=True,
                          timeout=PATIENCE).stdout


@contextlib.contextmanager
def own_agent(run_directory: Path) -> Iterator[None]:
    """Meanwhile every command uses that directory, and finds this agent there, so that none starts another."""
    os.environ["CORBEL_RUN_DIR"] = str(run_directory)
    with subprocess.Popen([CORBEL, "agent"], stderr=subprocess.PIPE, text=True) as agent:
        try:
            assert agent.stderr is not None and "listens" in agent.stderr.readline()
            yield
        finally:
            agent.terminate()


@contextlib.contextmanager
def watched_job(*options: str | Path) -> Iterator[None]:
    with subprocess.Popen([CORBEL, "run", "-n", "2", *options, WATCHED], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL, text=True) as job:
        assert job.stdout is not None and job.stdout.readline() == "ready\n"
        yield


def of_libraries() -> set[str]:
    lines = set()
    for library in (BUILD / "lib/libcorbel.so", BUILD / "lib/libcorbel_caf.so"):
        symbols = re.findall(r" T (\S+)", output("nm", "-D", "--defined-only", library))
        soname = re.findall(r"SONAME +(\S+)", output("objdump", "-p", library))[0]
        lines |= {f"symbol {soname} {symbol}" for symbol in symbols}
    return lines


def of_service(proto: Path, scratch: Path) -> set[str]:
    output("protoc", f"-I{proto.parent}", f"-o{scratch}/described", proto.name)
    [file] = descriptor_pb2.FileDescriptorSet.FromString((scratch / "described").read_bytes()).file
    names = descriptor_pb2.FieldDescriptorProto
    lines = {f"{service.name}.{call.name}({'stream ' * call.client_streaming}{call.input_type})"
             f" {'stream ' * call.server_streaming}{call.output_type}"
             for service in file.service for call in service.method}
    scopes = [("", file.message_type, file.enum_type)]
    for scope, messages, enums in scopes:
        lines |= {f"{scope}{each.name}.{value.name} = {value.number}" for each in enums for value in each.value}
        for message in messages:
            scopes.append((f"{scope}{message.name}.", message.nested_type, message.enum_type))
            lines |= {f"{scope}{message.name}.{field.name} = {field.number}: {names.Label.Name(field.label)}"
                      f" {field.type_name or names.Type.Name(field.type)}"
                      f"{' with presence' * field.HasField('oneof_index')}" for field in message.field}
    return {f"proto {file.package} {line}" for line in lines}


def of_command() -> set[str]:
    lines = set()
    for command in re.findall(r"^  ([a-z]+)  +[A-Z]", output(CORBEL, "--help"), re.MULTILINE):
        lines.add(f"command {command}")
        if command == "fc":
            continue
        for flags, value in re.findall(r"(?m)^  (-\S+)(?: ([a-z]+\|\S+))?", output(CORBEL, command, "--help")):
            lines |= {f"flag {command} {flag} {word}".strip() for flag in flags.split(",") for word in value.split("|")}
    return lines | {f"lint rule {rule.stem}" for rule in (SOURCE / "cli/lint/queries/rules").glob("*.query")}


def of_manual() -> set[str]:
    """Other tests hold these two lists to the product."""
    variables = re.findall(r"CORBEL_[A-Z_]+", (SOURCE / "cli/corbel.1.in").read_text())
    series = (SOURCE / "docs/agent-service.md").read_text().split("| Series, after")[1].split("\n\n")[0]
    return {f"variable {name}" for name in variables} | {
        f"metric {name}" for row in series.splitlines()[2:] for name in re.findall(r"`(\w+)`", row.split("|")[1])}


def fields_of(value: Any, path: str) -> set[str]:
    if isinstance(value, dict):
        return {path} | {line for key, part in value.items() for line in fields_of(part, f"{path}.{key}")}
    if isinstance(value, list):
        return {f"{path}[]"} | {line for part in value for line in fields_of(part, f"{path}[]")}
    kind = {bool: "boolean", str: "string", int: "number", float: "number"}.get(type(value))
    return {f"{path} {kind}", path} if kind else {path}


def fields_with_rows(name: str, command: str, *lists: str) -> set[str]:
    """Asks until each of those lists has a row."""
    deadline = time.monotonic() + PATIENCE
    while True:
        found = fields_of(json.loads(output(CORBEL, *command.split(), "--json")), name)
        empty = [path for path in lists
                 if not any(line.startswith((f"{name}.{path}[].", f"{name}.{path}[] ")) for line in found)]
        if not empty:
            return found
        if time.monotonic() > deadline:
            raise TimeoutError(f"`corbel {command}` never had a row in {empty}")


@contextlib.contextmanager
def endless_job(program: str, *arguments: str) -> Iterator[None]:
    with subprocess.Popen([CORBEL, "run", "-n", "2", "--workers", "2", BUILD / "tests/bin" / program, *arguments],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as job:
        try:
            assert job.stdout is not None and job.stdout.readline() == "ready\n"
            yield
        finally:
            job.terminate()


@contextlib.contextmanager
def stopped_locale() -> Iterator[None]:
    [job] = (each for each in json.loads(output(CORBEL, "ps", "--json"))["jobs"] if each["ended"] is None)
    os.kill(job["processes"][-1]["pid"], signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(job["processes"][-1]["pid"], signal.SIGCONT)


def of_rows(scratch: Path) -> set[str]:
    """The fields that only a job which is busy, grows or hangs shows, and those of an agent that is not there."""
    agents = f"unix:{scratch}/run_of_rows/agent.sock,unix:{scratch}/absent.sock"
    with own_agent(scratch / "run_of_rows"):
        with endless_job("lively_job"):
            lines = (fields_with_rows("top", "top", "busiest_sites")
                     | fields_with_rows("comm", "comm", "rates.by_site", "rates.by_peer")
                     | fields_with_rows("leaks", "leaks --growth --over 3", "growth.sites", "growth.locales"))
        with endless_job("hung_job", "locks"):
            lines |= fields_with_rows("tasks", "tasks --timeout 50", "groups[].stack", "groups[].awaited_groups",
                                      "findings[].groups", "findings[].locales")
            for command in ("ps", "top", "leaks", "comm", "tasks"):
                lines |= fields_with_rows(command, f"{command} --agent {agents}", "unreachable")
            with stopped_locale():
                lines |= fields_with_rows("tasks", "tasks", "missing")
    wanted = re.compile(r"(top\.busiest_sites|comm\.rates|leaks\.growth|tasks|\w+\.unreachable)\b")
    # Whether a forecast is a number or null depends on timing.
    return {f"json {line}" for line in lines if wanted.match(line) and not line.endswith("seconds_left number")}


def of_json(scratch: Path) -> set[str]:
    documents = {}
    with own_agent(scratch / "run"), watched_job("--leaks", "stacks", "--report", scratch / "report", "--profile",
                                                 scratch / "profile", "--profile-timeline"):
        for command in ("ps", "top", "leaks", "comm"):
            documents[command] = output(CORBEL, command, "--json")
    documents["analysis"] = output(CORBEL, "report", "--json", SAMPLES / "profile.json")
    documents |= {name: (scratch / name).read_text() for name in ("report", "profile")}
    rewritten = [("report", output(CORBEL, "report", "--json", SAMPLES / name)) for name in REPORTS]
    advised = ("analysis", output(CORBEL, "report", "--json", SOURCE / "tests/profile/version_1.json"))
    return {f"json {line}" for name, text in [*documents.items(), *rewritten, advised]
            for line in fields_of(json.loads(text), name)}


def promises(scratch: Path) -> set[str]:
    return (c_abi.promises(SOURCE / "include", scratch) | of_libraries() | of_command() | of_manual() | of_json(scratch)
            | of_rows(scratch) | of_service(SOURCE / "agent/agent.proto", scratch))


def record(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        c_abi.record(SOURCE / "include", Path(name), folder / "libcorbel.abi")
        lines = promises(Path(name))
    typed = {line.rsplit(" ", 1)[0] for line in lines if line.startswith("json ")}
    parents = {line.rsplit(".", 1)[0] for line in lines if line.startswith("json ")}
    kept = sorted(lines - typed - parents)
    (folder / "surface.txt").write_text("".join(line + "\n" for line in kept))


if __name__ == "__main__":
    record(Path(sys.argv[1]))
