"""What the C headers promise: their declarations as text, their constants' values, and their types for abidiff."""

import os
import re
import subprocess
from pathlib import Path

CC = os.environ.get("CORBEL_CC", "cc")
# A struct with `size` in front may grow at its end. The text of its earlier fields is compared as well.
GROWING = "[suppress_type]\n  type_kind = struct\n  name_regexp = ^({})$\n  has_data_member_inserted_at = end\n"


def header_text(include: Path) -> str:
    """Without comments and the preprocessor's lines, on one line."""
    text = "".join(path.read_text() for path in sorted((include / "corbel/abi").glob("*.h")))
    return " ".join(re.sub(r"/\*.*?\*/|^#(?:[^\n]*\\\n)*[^\n]*", "", text, flags=re.DOTALL | re.MULTILINE).split())


def functions(include: Path) -> list[str]:
    return re.findall(r"CORBEL_API (.*?) CORBEL_NOEXCEPT", header_text(include))


def structs(include: Path) -> dict[str, list[str]]:
    found = re.findall(r"typedef struct (\w+) \{(.*?); \}", header_text(include))
    return {name: [field.strip() for field in fields.split(";")] for name, fields in found}


def compile_c(include: Path, text: str, made: Path, *flags: str) -> Path:
    source = made.with_suffix(".c")
    source.write_text("#include <corbel/corbel.h>\n" + text)
    subprocess.run([CC, "-std=c11", f"-I{include}", *flags, source.name, "-o", made.name], cwd=made.parent, check=True)
    return made


def constants(include: Path, scratch: Path) -> list[str]:
    names = re.findall(r"(\w+) =", " ".join(re.findall(r"enum \{(.*?)\}", header_text(include))))
    names += ["CORBEL_FOREVER", "CORBEL_BLOCKING", "CORBEL_UNORDERED", "CORBEL_AUTOMATIC_SHARE"]
    prints = "".join(f'printf("{name} = %lld\\n", (long long){name});\n' for name in names)
    program = compile_c(include, f"#include <stdio.h>\nint main(void) {{\n{prints}}}\n", scratch / "constants")
    return subprocess.run([program], capture_output=True, text=True, check=True).stdout.splitlines()


def promises(include: Path, scratch: Path) -> set[str]:
    """The parameters' names are among them, since nothing else shows that two of one type have changed places."""
    lines = {f"function {each}" for each in functions(include)}
    lines |= {f"constant {each}" for each in constants(include, scratch)}
    lines |= {f"type {each}" for each in re.findall(r"typedef ([^{;]*);", header_text(include))}
    return lines | {f"field {name} {place}: {field}"
                    for name, fields in structs(include).items() for place, field in enumerate(fields)}


def outline(include: Path, scratch: Path) -> Path:
    """A library with the headers' functions and types alone. In libcorbel, the types that the headers leave opaque are
    defined, and free to change; and its build may have no debug information."""
    bodies = "".join(f"{each} {{ __builtin_trap(); }}\n" for each in functions(include))
    variables = "".join(f"{name}* a_{name};\n" for name in structs(include))
    return compile_c(include, bodies + variables, scratch / "outline.so", "-g", "-shared", "-fPIC", "-w",
                     f"-fdebug-prefix-map={include}=include", f"-fdebug-prefix-map={scratch}=.")


def record(include: Path, scratch: Path, into: Path) -> None:
    subprocess.run(["abidw", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-architecture",
                    "--out-file", into, outline(include, scratch)], check=True)


def incompatibilities(recorded: Path, include: Path, scratch: Path) -> str:
    """abidiff's words; empty if there is none."""
    allowed = scratch / "allowed.abignore"
    allowed.write_text(GROWING.format("|".join(name for name, fields in structs(include).items()
                                               if fields[0] == "size_t size")))
    ended = subprocess.run(["abidiff", "--no-added-syms", "--no-architecture", "--leaf-changes-only", "--suppressions",
                            allowed, recorded, outline(include, scratch)], capture_output=True, text=True)
    return "" if ended.returncode == 0 else ended.stdout + ended.stderr
