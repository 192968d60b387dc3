#!/usr/bin/env bash
# ./dev bench: builds the benchmarks and their peers with the same flags, and hands over to the runner.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

runner=(python3 -B "$root/tools/bench.py" --rows "$root/bench" --build "$root/build/bench")

need_packages library agent clang peers leak_peers hpcc opencoarrays gpu >&2
# A mistyped name or option is refused before the build, not after it.
rows=$("${runner[@]}" --list "$@")
if [[ " $* " == *" --list "* ]]; then
  printf '%s\n' "$rows"
  exit
fi
build bench >&2
exec "${runner[@]}" "$@"
