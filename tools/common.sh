# shellcheck shell=bash
# What the commands of ./dev share: the checkout's root, messages, packages and builds.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

heading() { printf '\n== %s\n' "$*"; }

die() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}

# shellcheck source=tools/packages.sh
source "$root/tools/packages.sh"

# Quiet unless it fails, and skipped while the presets are unchanged: Ninja notices any other change by itself.
configure() {
  local preset=$1 output
  local stamp=$root/build/$preset/presets.stamp
  local wanted
  wanted="$root $(cksum <"$root/CMakePresets.json")"
  [[ -f $root/build/$preset/build.ninja && -f $stamp && $(<"$stamp") == "$wanted" ]] && return
  # Also for a single target: what is missing now would fail this step, or leave out tests of a later run.
  case $preset in
    test | lint | debug | asan | tsan) need_packages test-build ;;
  esac
  echo "Configuring build/$preset"
  if ! output=$(cmake -S "$root" --preset "$preset" --fresh 2>&1); then
    printf '%s\n' "$output" >&2
    die "the build \"$preset\" could not be configured"
  fi
  printf '%s\n' "$wanted" >"$stamp"
}

# build PRESET [TARGET...]
build() {
  configure "$1"
  ninja -C "$root/build/$1" -j "$jobs" "${@:2}"
}
