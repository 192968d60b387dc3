#!/usr/bin/env bash
# The tests of the ofi transport once more, against libfabric 2 from conda-forge. Debian 12 has version 1.17.
# Corbel loads libfabric at run time, so build/test serves as it is.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/corbel/libfabric2

not_tested() { printf 'dev: NOT TESTED: %s\n' "$*" >&2; }

heading "Testing build/test with libfabric 2"
cd "$root"

if [[ ! -f $prefix/fetched ]]; then
  if ! command -v micromamba >/dev/null; then
    not_tested "libfabric 2, since micromamba is not installed. With it, this fetches libfabric from conda-forge."
    exit 0
  fi
  mkdir -p "$(dirname "$prefix")"
  create=(micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge 'libfabric>=2,<3')
  # The headers are a package of their own, which not every mirror has.
  if ! "${create[@]}" libfabric-devel >/dev/null 2>&1 && ! "${create[@]}"; then
    not_tested "libfabric 2, since micromamba could not fetch it from conda-forge."
    exit 0
  fi
  touch "$prefix/fetched"
fi

if [[ -f $prefix/include/rdma/fabric.h ]]; then
  printf '#include "%s"\n' rt/comm/ofi/*.cpp |
    c++ -std=c++20 -fsyntax-only -Wall -Wextra -Werror -I. -Iinclude -isystem "$prefix/include" -x c++ -
else
  not_tested "libfabric 2's headers, since conda-forge offered no libfabric-devel. Its library is tested."
fi

with=(env "LD_LIBRARY_PATH=$prefix/lib" "CORBEL_TEST_REAL_FABRIC=$prefix/lib/libfabric.so.1")
[[ $("${with[@]}" build/test/bin/corbel info) =~ libfabric\ +2\. ]] ||
  die "libfabric 2 does not load. To fetch it again, remove $prefix"
"${with[@]}" ctest --preset test --parallel "$jobs" --tests-regex \
  '^comm_ofi\.|^comm_providers\.(real|nic_atomics)|^comm(_access)?\.(2_locales_ofi|5_locales_2_hosts|strict_verbs)$|idle.*/ofi'
