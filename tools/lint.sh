#!/usr/bin/env bash
# ./dev lint: runs every check, also after one has failed, and names those that did.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"
export PYTHONDONTWRITEBYTECODE=1

# with_files PATTERN... -- COMMAND...: runs the command on the matching files, committed or not, that git does not ignore.
with_files() {
  local patterns=() files=() file
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  while IFS= read -r -d '' file; do
    [[ ! -f $file ]] || files+=("$file")
  done < <(git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}")
  [[ ${#files[@]} -gt 0 ]] || die "git lists no file like ${patterns[*]}; lint needs a git checkout"
  "${@:2}" "${files[@]}"
}

sources=('*.c' '*.h' '*.cpp' '*.hpp')

check_format() { with_files "${sources[@]}" -- clang-format-19 --dry-run --Werror; }
check_layers() { with_files "${sources[@]}" -- python3 tools/layers.py; }
check_shell() { with_files '*.sh' dev .ci/run -- shellcheck --external-sources; }
check_selftest() { python3 -m unittest discover --start-directory tests/tools; }

check_python() {
  with_files '*.py' -- flake8 --max-line-length 120 &&
    with_files '*.py' -- mypy --strict --python-version 3.11 --cache-dir build/mypy
}

check_idioms() {
  local files
  # The peers' programs never mention Corbel, so no rule can fire on them.
  mapfile -t files < <(git grep --untracked -il 'corbel[:/_]' -- 'examples/*.cpp' 'bench/*.cpp')
  [[ ${#files[@]} -gt 0 ]] || die "git lists no example or benchmark"
  build test corbel_cli || return
  build lint corbel_agent_generated || return
  build/test/bin/corbel lint -p build/lint -j "$jobs" "${files[@]}"
}

check_tidy() {
  # Of the whole build, clang-tidy needs only the compile commands and the headers that protoc writes.
  build lint corbel_agent_generated || return
  with_files "${sources[@]}" -- python3 tools/tidy.py -j "$jobs" build/lint
}

all=(format layers shell python selftest idioms tidy)
checks=("$@")
[[ $# -gt 0 ]] || checks=("${all[@]}")
groups=()
for check in "${checks[@]}"; do
  [[ " ${all[*]} " == *" $check "* ]] || die "there is no check \"$check\": choose from ${all[*]}"
  groups+=("$check")
  [[ $check != tidy && $check != idioms ]] || groups+=(test-build peers opencoarrays)
done
need_packages "${groups[@]}"
cd "$root"

failed=()
for check in "${checks[@]}"; do
  heading "Lint: $check"
  "check_$check" || failed+=("$check")
done
[[ ${#failed[@]} == 0 ]] || die "lint failed: ${failed[*]}"
heading "Lint passed: ${checks[*]}"
