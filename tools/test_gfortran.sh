#!/usr/bin/env bash
# The coarray tests once more, compiled by conda-forge's gfortran; Debian 12 has version 12. build/test serves as it is.
# usage: tools/test_gfortran.sh [MAJOR_VERSION...]    by default, 16
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

# A developer may be offline. CI is not, and must not pass without the test.
not_tested() {
  [[ ${CI-} != true ]] || die "NOT TESTED: $*"
  printf 'dev: NOT TESTED: %s\n' "$*" >&2
}

cd "$root"
[[ $# -gt 0 ]] || set -- 16
for version in "$@"; do
  [[ $version =~ ^[0-9]+$ ]] || die "\"$version\" is not a major version, such as 16"
  heading "Testing build/test with gfortran $version"
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/corbel/gfortran$version
  if [[ ! -f $prefix/fetched ]]; then
    if ! command -v micromamba >/dev/null; then
      # Debian has no package of it, so a fresh machine may lack it in CI too.
      echo "dev: NOT TESTED: gfortran $version, since micromamba is not installed to fetch it from conda-forge." >&2
      continue
    fi
    mkdir -p "$(dirname "$prefix")"
    if ! micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "gfortran_impl_linux-64=$version" "gcc_impl_linux-64=$version"; then
      not_tested "gfortran $version, since micromamba could not fetch it from conda-forge."
      continue
    fi
    touch "$prefix/fetched"
  fi

  programs=$root/build/test/tests/coarray/gfortran$version
  # Its linker sees conda's old C library, which lacks what Corbel takes from this system's.
  tests/coarray/compile.sh "$programs" "$root/build/test/bin/corbel" fc "$prefix"/bin/*-linux-gnu-gfortran \
    -Wl,--allow-shlib-undefined "-Wl,-rpath,$prefix/lib"
  CORBEL_TEST_FORTRAN_PROGRAMS=$programs ctest --preset test --parallel "$jobs" --tests-regex '^coarray\.'
done
