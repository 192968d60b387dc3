#!/usr/bin/env bash
# The ofi transport once more, with libfabric 2; Debian 12 has version 1.17. Its sources are compiled against those
# headers, and its tests run against conda-forge's library. That is loaded at run time, so build/test serves as it is.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

cache=${XDG_CACHE_HOME:-$HOME/.cache}/corbel
prefix=$cache/libfabric2
headers=$cache/libfabric2-headers

# A developer may be offline. CI is not, and must not pass without the test.
not_tested() {
  [[ ${CI-} != true ]] || die "NOT TESTED: $*"
  printf 'dev: NOT TESTED: %s\n' "$*" >&2
}

fetch_library() {
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge 'libfabric>=2,<3' &&
    [[ -f $prefix/lib/libfabric.so.1 ]] && touch "$prefix/fetched"
}

# conda-forge's package has no headers. Debian 13's come from this system's mirror, through package lists that are kept
# apart from the system's. Nothing is installed.
fetch_headers() (
  scratch=$(mktemp --directory) && cd "$scratch" || exit
  trap 'rm -rf "$scratch"' EXIT
  chmod a+rx .
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  [[ -n $mirror ]] || exit
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" >sources.list
  mkdir -p lists/partial
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Acquire::Languages=none
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/cache" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update && "${apt[@]}" download libfabric-dev && dpkg-deb --extract libfabric-dev_*.deb . &&
    mkdir -p "$headers" && cp -r usr/include/rdma "$headers" && touch "$headers/fetched"
)

heading "Testing build/test with libfabric 2"
cd "$root"
mkdir -p "$cache"

if [[ ! -f $prefix/fetched ]] && ! command -v micromamba >/dev/null; then
  echo "dev: NOT TESTED: libfabric 2, since micromamba is not installed to fetch it from conda-forge." >&2
  exit 0
fi
if [[ ! -f $prefix/fetched ]] && ! fetch_library; then
  not_tested "libfabric 2, since micromamba could not fetch it from conda-forge."
  exit 0
fi

if [[ -f $headers/fetched ]] || fetch_headers; then
  {
    printf '#include "%s"\n' rt/comm/ofi/*.cpp tests/comm/ofi/mock/*.cpp
    echo 'static_assert(FI_MAJOR_VERSION == 2);'
  } | c++ -std=c++20 -fsyntax-only -Wall -Wextra -Werror -I. -Iinclude -isystem "$headers" -DREAL_LIBFABRIC='""' -x c++ -
else
  not_tested "libfabric 2's headers, since apt could not fetch Debian 13's libfabric-dev."
fi

with=(env "LD_LIBRARY_PATH=$prefix/lib" "CORBEL_TEST_REAL_FABRIC=$prefix/lib/libfabric.so.1")
[[ $("${with[@]}" build/test/bin/corbel info) =~ libfabric\ +(2\.[0-9]+) ]] ||
  die "libfabric 2 does not load. To fetch it again, remove $prefix"
echo "The library is version ${BASH_REMATCH[1]}."
tests='^comm_ofi\.|^comm_providers\.(real|nic_atomics)|idle.*/ofi|^hosts\.launch\.the_remote_call_tests'
tests+='|^comm(_access)?\.(2_locales_ofi|5_locales_2_hosts|strict_verbs)$'
"${with[@]}" ctest --preset test --parallel "$jobs" --tests-regex "$tests"
