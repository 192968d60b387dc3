#!/usr/bin/env bash
# ./dev gpu: the tests that need a device, on one back end of this machine. They fail if it has none.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

[[ ${1-} == cuda || ${1-} == opencl ]] || die "name a back end: ./dev gpu cuda, or ./dev gpu opencl"
need_packages test-build
cd "$root"
build test gpu_tests
CORBEL_GPUS=$1 ctest --preset test --tests-regex '^gpu' "${@:2}"
