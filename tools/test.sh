#!/usr/bin/env bash
# ./dev test: every test in a checked build, some again with libfabric 2 and gfortran 16, then the core tests under the sanitizers.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

presets=()
while [[ $# -gt 0 && $1 != -- ]]; do
  case $1 in
    test | asan | tsan | debug) presets+=("$1") ;;
    *) die "there is no build \"$1\" to test: choose from test, asan, tsan and debug. Arguments for ctest follow --." ;;
  esac
  shift
done
[[ $# == 0 ]] || shift
[[ ${#presets[@]} -gt 0 ]] || presets=(test asan tsan)

need_packages test-build agent-tests consumers profile-readers idioms
cd "$root"

# GCC 12's sanitizers crash at start where the kernel randomises addresses with more than 28 bits. Containers may
# forbid the remedy, and then need the host to set vm.mmap_rnd_bits=28.
fixed_addresses=()
if setarch --addr-no-randomize true 2>/dev/null; then fixed_addresses=(setarch --addr-no-randomize); fi

for preset in "${presets[@]}"; do
  heading "Building build/$preset"
  build "$preset"
  heading "Testing build/$preset"
  wrapper=()
  [[ $preset != ?san ]] || wrapper=("${fixed_addresses[@]}")
  "${wrapper[@]}" ctest --preset "$preset" --parallel "$jobs" "$@"
  if [[ $preset == test && $# == 0 ]]; then
    tools/test_libfabric2.sh
    tools/test_gfortran.sh
  fi
done
