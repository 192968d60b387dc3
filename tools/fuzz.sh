#!/usr/bin/env bash
# ./dev fuzz: the parsers for longer under the sanitizers, or every case of the tests of scarce resources.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

need_packages test-build
cd "$root"

if [[ ${1-} == scarcity ]]; then
  build test corbel_cli starved starved_of_malloc
  for topic in limits allocations; do
    heading "Every case of tests/scarcity/${topic}_test.py"
    CORBEL_BUILD=build/test python3 -B "tests/scarcity/${topic}_test.py" --all
  done
  exit
fi

inputs=${1:-20000}
seed=${2:-$RANDOM}
build asan parser_fuzzer
# See tools/test.sh.
fixed_addresses=()
if setarch --addr-no-randomize true 2>/dev/null; then fixed_addresses=(setarch --addr-no-randomize); fi
heading "Up to $inputs inputs for each parser, with seed $seed"
cd build/asan
ASAN_OPTIONS=intercept_tls_get_addr=0 UBSAN_OPTIONS=print_stacktrace=1 \
  "${fixed_addresses[@]}" tests/bin/parser_fuzzer "$inputs" "$seed" "${@:3}"
