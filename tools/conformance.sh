#!/usr/bin/env bash
# ./dev conformance: builds the coarray library with its assertions on, and hands over to the runner.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

runner=(python3 -B "$root/tools/conformance.py" --exceptions "$root/docs/conformance.md" --build "$root/build/test")

groups=(test-build conformance)
[[ " $* " == *" --no-peer "* ]] || groups+=(opencoarrays)
need_packages "${groups[@]}" >&2
# A mistyped name or option is refused before the build, not after it.
tests=$("${runner[@]}" --list "$@")
if [[ " $* " == *" --list "* ]]; then
  printf '%s\n' "$tests"
  exit
fi
build test corbel_cli corbel_caf >&2
exec "${runner[@]}" "$@"
