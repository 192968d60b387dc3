#!/usr/bin/env bash
# Runs one check of `./dev package --check`, named by the argument, inside a fresh Debian 12 root. Root installs the
# packages; then this script runs again as an ordinary user, who builds and runs programs.
set -euo pipefail
: "${VERSION:?}"

programs=/srv/tests
# The lists of docs/installing.md.
for_library=(g++ cmake make pkg-config libboost-context1.81-dev libdw-dev libfabric-dev libfmt-dev libhwloc-dev
  libjemalloc-dev libpmix-dev libspdlog-dev nlohmann-json3-dev opencl-c-headers)
for_command=(libcli11-dev zlib1g-dev)

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

quietly() {
  local printed
  printed=$("$@" 2>&1) || fail "$*"$'\n'"$printed"
}

apt_get() {
  echo "apt-get $*"
  DEBIAN_FRONTEND=noninteractive quietly apt-get --yes --no-install-recommends -o DPkg::Options::=--force-unsafe-io "$@"
}

# as_user FUNCTION
as_user() {
  id user &>/dev/null || useradd --create-home user
  setpriv --reuid user --regid user --init-groups env --chdir /home/user HOME=/home/user bash "$0" "$1"
}

# expect STATUS PATTERN COMMAND...: the pattern is for the command's output and errors together.
expect() {
  local printed status=0
  printed=$(timeout 600 "${@:3}" 2>&1) || status=$?
  # shellcheck disable=SC2053 # it is a pattern
  [[ $status == "$1" && $printed == $2 ]] || fail "${*:3} exited with $status and printed:"$'\n'"$printed"
  echo "ok: ${*:3}"
}

# expect_leak_reports COMMAND PROGRAM, for outside_leak/leaky.cpp.
expect_leak_reports() {
  local transport
  expect 0 '*100 bytes leaked*leaky.cpp:8*' "$2"
  for transport in auto ofi; do
    expect 23 '*1000*300 bytes leaked*leaky.cpp:8*' "$1" run -n 3 --transport $transport --fail-on-leak "$2"
  done
  expect 0 '*leaky.cpp:8*' "$1" run -n 2 --leaks all "$2"
}

expect_no_grpc() {
  if pkg-config --exists grpc++ || command -v protoc; then fail "this root has gRPC"; fi
}

# Before anything else is installed, which might bring what the package forgot.
use_bare_package() {
  local file
  for file in /usr/bin/corbel /usr/libexec/corbel/* /usr/lib/*/libcorbel*.so; do
    [[ $(ldd "$file") != *"not found"* ]] || fail "$file lacks a library: $(ldd "$file")"
  done
  expect 0 '*libcorbel.so.1*' ldconfig -p
  expect 0 '*libdw.so.1*' ldconfig -p
  expect 0 "corbel $VERSION" corbel --version
  expect 0 '*libfabric*usable*' corbel info
  expect 0 '*"jobs"*' corbel ps --json
}

use_package() {
  local file flags
  read -ra flags <<<"$(pkg-config --cflags --libs corbel)"
  expect 0 '' c++ -std=c++20 -g $programs/outside_leak/leaky.cpp -o by_pkg_config "${flags[@]}"
  expect_leak_reports corbel ./by_pkg_config
  expect 0 '*main*leaky.cpp:6*' corbel run --leaks stacks ./by_pkg_config
  quietly cmake -S $programs/outside_leak -B by_cmake
  quietly cmake --build by_cmake
  expect_leak_reports corbel by_cmake/leaky

  quietly cmake -S $programs/outside_gtest -B with_gtest
  quietly cmake --build with_gtest
  expect 0 '*100% tests passed*' ctest --test-dir with_gtest --output-on-failure -E '^leaks$'
  expect 8 '*on locale 2 at *ring_test.cpp:*' ctest --test-dir with_gtest --output-on-failure -R '^leaks$'

  expect 0 '' corbel fc $programs/outside_fortran/ring.f90 -o ring
  expect 0 10 corbel run -n 4 --fail-on-leak ./ring
  expect 1 '*sum.cc:8:5: warning: *shared-write*' corbel lint $programs/outside_lint/sum.cc -- -DTOTAL=long

  for file in /usr/bin/corbel /usr/libexec/corbel/* /usr/lib/*/libcorbel*.so by_pkg_config by_cmake/leaky ring; do
    [[ $(readelf --dynamic "$file") != *PATH\)* ]] || fail "$file has a run path"
  done
  expect 0 '*.symtab*' readelf --sections /usr/lib/*/libcorbel.so
}

# These two build without optimisation and in unity files, to save time.
build_library_from_archive() {
  local source=corbel-$VERSION flags
  tar -xf /srv/corbel.tar.gz
  expect 1 '*-DCORBEL_BUILD_COMMAND=OFF*libcli11-dev*-DCORBEL_BUILD_AGENT=OFF*libgrpc++-dev*-DBUILD_TESTING=OFF*' \
    cmake -S "$source" -B refused
  quietly cmake -S "$source" -B out -DCORBEL_BUILD_COMMAND=OFF -DCMAKE_INSTALL_PREFIX="$HOME/corbel" \
    -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=12
  quietly cmake --build out
  quietly cmake --install out
  rm -rf out "$source"

  read -ra flags <<<"$(PKG_CONFIG_PATH=$HOME/corbel/lib/pkgconfig pkg-config --cflags --libs corbel)"
  expect 0 '' cc $programs/outside_c/squares.c -o squares "${flags[@]}"
  expect 0 285 ./squares
  quietly cmake -S $programs/outside_leak -B by_cmake -DCMAKE_PREFIX_PATH="$HOME/corbel"
  quietly cmake --build by_cmake
  expect 23 '*100 bytes leaked*leaky.cpp:8*' env CORBEL_FAIL_ON_LEAK=1 by_cmake/leaky
}

build_with_fetch_content() {
  quietly cmake -S $programs/outside_fetch -B out -DCORBEL_URL=file:///srv/corbel.git \
    -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=12
  quietly cmake --build out
  expect_leak_reports out/_deps/corbel-build/bin/corbel out/leaky
  expect 0 '*100% tests passed*out of 1*' ctest --test-dir out --output-on-failure -E '^leaks$'
  expect 8 '*on locale 2 at *ring_test.cpp:*' ctest --test-dir out --output-on-failure -R '^leaks$'
  quietly cmake --install out --prefix installed
  [[ ! -e installed ]] || fail "Corbel added to the project's install"
}

case ${1-} in
  deb)
    apt_get update
    apt_get install /srv/corbel.deb
    as_user use_bare_package
    apt_get install g++ cmake make pkg-config gfortran libgtest-dev clang-tools-19
    as_user use_package
    apt_get purge corbel
    left=$(find /usr /etc -iname '*corbel*')
    [[ -z $left ]] || fail "the package left: $left"
    ;;
  archive)
    apt_get update
    apt_get install "${for_library[@]}"
    expect_no_grpc
    as_user build_library_from_archive
    ;;
  fetch)
    apt_get update
    apt_get install "${for_library[@]}" "${for_command[@]}" git libgtest-dev
    expect_no_grpc
    git config --system safe.directory /srv/corbel.git
    as_user build_with_fetch_content
    ;;
  use_bare_package | use_package | build_library_from_archive | build_with_fetch_content) "$1" ;;
  *) fail "there is no check \"${1-}\"" ;;
esac
