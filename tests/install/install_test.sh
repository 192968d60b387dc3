#!/usr/bin/env bash
# Runs one test of the installed tree, named by the argument. CMakeLists.txt gives the paths in the environment.
set -euo pipefail
: "${SOURCE:?}" "${BUILD:?}" "${WORK:?}" "${LIBDIR:?}" "${CMAKE:?}" "${CC:?}" "${CXX:?}" "${CLANG:?}"

prefix=$WORK/moved
library=$prefix/$LIBDIR/libcorbel.so
programs=$SOURCE/tests/install
warnings=(-Wall -Wextra -Wconversion -Wshadow -Werror)

scratch=$(mktemp -d /tmp/corbel-install.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset "${!CORBEL_@}" DESTDIR LD_LIBRARY_PATH
export CORBEL_RUN_DIR=$scratch/run PKG_CONFIG_PATH=$prefix/$LIBDIR/pkgconfig

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect_runs PROGRAM OUTPUT: alone and on two locales, with the moved library and without a word from Corbel.
expect_runs() {
  local loaded printed
  loaded=$(ldd "$1" | awk '/libcorbel/ { print $3 }')
  [[ $loaded -ef $library ]] || fail "$1 loads \"$loaded\", not $library"
  printed=$("$1" 2>&1) || fail "$1 failed: $printed"
  [[ $printed == "$2" ]] || fail "$1 printed \"$printed\", not \"$2\""
  printed=$("$prefix/bin/corbel" run -n 2 --fail-on-leak "$1" 2>&1) || fail "$1 failed on two locales: $printed"
  [[ $printed == "$2" ]] || fail "on two locales $1 printed \"$printed\", not \"$2\""
}

# expect_ring_runs PROGRAM: as expect_runs, for outside_fortran/ring.f90.
expect_ring_runs() {
  local loaded printed
  loaded=$(ldd "$1" | awk '/libcorbel\.so/ { print $3 }')
  [[ $loaded -ef $library ]] || fail "$1 loads \"$loaded\", not $library"
  printed=$("$1" 2>&1 && "$prefix/bin/corbel" run -n 4 --fail-on-leak "$1" 2>&1) || fail "$1 failed: $printed"
  [[ $printed == $'1\n10' ]] || fail "alone and on four images, $1 printed \"$printed\""
}

# build_with_cmake PROJECT [FILE...]
build_with_cmake() {
  cp -r "$programs/$1" project
  [[ $# == 1 ]] || cp "${@:2}" project
  "$CMAKE" -S project -B out -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
  "$CMAKE" --build out
  grep -q -e -fstack-clash-protection out/compile_commands.json || fail "Corbel::corbel gives no stack probes"
}

# build_with_pkg_config COMPILER ARGUMENT...
build_with_pkg_config() {
  local text flags
  text=$(pkg-config --cflags --libs corbel)
  [[ $text == *-fstack-clash-protection* ]] || fail "pkg-config gives no stack probes: $text"
  # shellcheck disable=SC2162 # pkg-config escapes the spaces in a path with backslashes
  read -a flags <<<"$text"
  "$@" "${warnings[@]}" -o program "${flags[@]}"
}

# compile_headers C_COMPILER CXX_COMPILER. Paths are relative, so that ccache serves any checkout.
compile_headers() {
  local header cache=()
  if command -v ccache >/dev/null; then cache=(ccache); fi
  cp -r "$prefix/include" .
  [[ -f include/corbel/corbel.h && -f include/corbel/corbel.hpp ]] || fail "the main headers were not installed"
  while IFS= read -r header; do
    # Twice, to try the guard. ISO C wants a declaration in each file.
    printf '#include <%s>\n#include <%s>\nextern int not_empty;\n' "$header" "$header" | tee alone.c >alone.cpp
    if [[ $header == *.h ]]; then
      "${cache[@]}" "$1" -std=c11 -pedantic "${warnings[@]}" -Iinclude -c alone.c || fail "$header as C11"
    fi
    "${cache[@]}" "$2" -std=c++20 -pedantic "${warnings[@]}" -Iinclude -c alone.cpp || fail "$header as C++20"
  done < <(find include -type f -printf '%P\n' | sort)
}

# configure_without_extras SOURCE ARGUMENT...: as on a system that has only what libcorbel needs.
configure_without_extras() {
  printf '#!/bin/sh\ncase "$*" in *grpc* | *ncurses* | *prometheus*) exit 1 ;; esac\nexec pkg-config "$@"\n' >hiding
  chmod +x hiding
  "$CMAKE" -S "$1" -B out -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DPKG_CONFIG_EXECUTABLE="$scratch/hiding" \
    --no-warn-unused-cli -DCMAKE_DISABLE_FIND_PACKAGE_{CLI11,ZLIB,GTest}=ON "${@:2}"
}

case ${1-} in
  lays_down_a_tree_that_is_then_moved)
    rm -rf "$WORK"
    "$CMAKE" --install "$BUILD" --prefix "$WORK/first"
    mv "$WORK/first" "$prefix"
    if grep -rIF -e "$SOURCE/" -e "$BUILD/" "$prefix"; then fail "installed text names the checkout or the build"; fi
    for file in "$prefix"/bin/* "$prefix"/libexec/corbel/* "$prefix/$LIBDIR"/libcorbel*.so; do
      [[ -f $file ]] || continue
      # ./dev port conda keeps the dependencies in that folder.
      dynamic=$(readelf --dynamic "$file")
      [[ ${dynamic//"$BUILD/prefix/"/} != *"$BUILD"* ]] || fail "$file looks for libraries in the build"
    done
    # The loader takes an empty entry for the working directory.
    for file in "$BUILD"/bin/corbel "$BUILD"/libexec/corbel/* "$BUILD"/lib/libcorbel*.so; do
      if [[ -f $file ]] && readelf --dynamic "$file" | grep -E 'PATH.*(\[:|::|:\])'; then fail "$file has that path"; fi
    done
    [[ -f $prefix/share/man/man1/corbel.1 ]] || fail "the manual page was not installed"
    ;;
  product_alone_needs_no_gtest_and_has_no_werror)
    "$CMAKE" -S "$SOURCE" -B out -DBUILD_TESTING=OFF -DCMAKE_DISABLE_FIND_PACKAGE_GTest=ON \
      -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCORBEL_BUILD_AGENT="$([[ -d $BUILD/agent ]] && echo ON || echo OFF)"
    grep -qF "$SOURCE/rt/" out/compile_commands.json || fail "the library would not be built"
    if grep -F -m 1 -e -Werror -e "$SOURCE/"{tests,examples,bench}/ out/compile_commands.json; then
      fail "that is no part of the product"
    fi
    ;;
  library_alone_needs_nothing_of_the_command)
    configure_without_extras "$SOURCE" -DCORBEL_BUILD_COMMAND=OFF
    grep -qF "$SOURCE/rt/" out/compile_commands.json || fail "the library would not be built"
    if grep -F -m 1 -e "$SOURCE/cli/" -e "$SOURCE/agent/" out/compile_commands.json; then fail "that is no library"; fi
    ;;
  configuring_names_all_that_is_missing)
    printed=$(configure_without_extras "$SOURCE" -DCMAKE_DISABLE_FIND_PACKAGE_spdlog=ON 2>&1) && fail "it configured"
    wanted='*libspdlog-dev*COMMAND=OFF*libcli11-dev*AGENT=OFF*libgrpc++-dev*libncurses-dev*TESTING=OFF*libgtest-dev*'
    # shellcheck disable=SC2053 # it is a pattern
    [[ $printed == $wanted && $printed != *libhwloc-dev* ]] || fail "the message is: $printed"
    ;;
  fetched_corbel_leaves_its_parent_alone)
    # `./dev package --check` also clones, builds and runs it.
    configure_without_extras "$programs/outside_fetch" -DCORBEL_URL=unused -DFETCHCONTENT_SOURCE_DIR_CORBEL="$SOURCE" \
      -DCMAKE_DISABLE_FIND_PACKAGE_{CLI11,ZLIB,GTest}=OFF
    printed=$(grep -E '"command".*leaky\.cpp' out/compile_commands.json)
    [[ $printed == *-fstack-clash-protection* && $printed != *\ -W* && $printed != *prefix-map* ]] ||
      fail "the parent compiles with: $printed"
    [[ $(ninja -C out -t commands ring_test | tail -n 1) == *libgtest.* ]] || fail "Corbel::gtest brings no GoogleTest"
    [[ $("${CMAKE%/*}/ctest" --test-dir out -N) == *"Total Tests: 2" ]] || fail "the parent has Corbel's tests"
    if grep -F -m 1 "$SOURCE/examples/" out/compile_commands.json; then fail "the parent builds the examples"; fi
    "$CMAKE" --install out --prefix installed
    [[ ! -e installed ]] || fail "the parent installs Corbel"
    ;;
  cmake_builds_a_cpp_program)
    build_with_cmake outside_cpp "$SOURCE/examples/triad.cpp"
    expect_runs out/triad 7e+06
    ;;
  cmake_builds_a_c_only_project)
    build_with_cmake outside_c
    expect_runs out/squares 285
    ;;
  cmake_gives_gtest_and_corbel_add_test)
    launcher=$(command -v ccache || true)
    cp -r "$programs/outside_gtest" project
    "$CMAKE" -S project -B out -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_CXX_COMPILER_LAUNCHER="$launcher"
    CCACHE_BASEDIR=$scratch "$CMAKE" --build out
    ctest=${CMAKE%/*}/ctest
    "$ctest" --test-dir out --parallel 8 --output-on-failure --no-tests=error -E '^leaks$'
    printed=$("$ctest" --test-dir out --output-on-failure -R '^leaks$') && fail "the leak failed no test: $printed"
    [[ $printed == *"on locale 2 at "*ring_test.cpp:* ]] || fail "the leak's line is missing: $printed"
    grep -q '<failure' out/leaks.xml || fail "the report has no failure"
    ;;
  cmake_gives_corbel_add_lint)
    cp -r "$programs/outside_lint" "my project"
    "$CMAKE" -S "my project" -B out -DCMAKE_PREFIX_PATH="$prefix"
    printed=$("$CMAKE" --build out 2>&1) || fail "the sound target failed: $printed"
    [[ $printed == *"0 warnings in 1 file"* ]] || fail "ALL did not check the sound target: $printed"
    printed=$("$CMAKE" --build out 2>&1)
    [[ $printed != *"0 warnings"* ]] || fail "ALL checked a target that had not changed"
    printed=$("$CMAKE" --build out --target corbel_lint 2>&1) && fail "the race failed no build: $printed"
    [[ $printed == *"sum.cc:8:5: warning: "*"[shared-write]"* ]] || fail "the race is missing: $printed"
    grep -q '"ruleId": "shared-write"' out/racing.sarif || fail "the SARIF log has no result"
    ;;
  pkg_config_builds_a_cpp_program)
    build_with_pkg_config "$CXX" -std=c++20 "$SOURCE/examples/triad.cpp"
    expect_runs ./program 7e+06
    ;;
  pkg_config_builds_a_c_program)
    build_with_pkg_config "$CC" -std=c11 "$programs/outside_c/squares.c"
    expect_runs ./program 285
    ;;
  cmake_builds_a_fortran_only_project)
    "$CMAKE" -S "$programs/outside_fortran" -B out -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_Fortran_COMPILER=gfortran
    "$CMAKE" --build out
    expect_ring_runs out/ring
    ;;
  pkg_config_builds_a_fortran_program)
    # shellcheck disable=SC2162 # pkg-config escapes the spaces in a path with backslashes
    read -a flags <<<"$(pkg-config --libs corbel-caf)"
    gfortran -fcoarray=lib "$programs/outside_fortran/ring.f90" "${flags[@]}"
    expect_ring_runs ./a.out
    [[ $(pkg-config --cflags corbel-caf) == *-fcoarray=lib* ]] || fail "pkg-config gives no -fcoarray=lib"
    ;;
  fc_compiles_and_links_in_two_steps)
    ln -s "$prefix/bin/corbel" corbel
    cp "$programs/outside_fortran/ring.f90" gfortran.f90
    printed=$(./corbel fc gfortran.f90 -c 2>&1 && ./corbel fc gfortran gfortran.o -o ring 2>&1) || fail "$printed"
    [[ -z $printed ]] || fail "corbel fc printed \"$printed\""
    expect_ring_runs ./ring
    "$prefix/bin/corbel-gfortran" gfortran.f90 -o again
    expect_ring_runs ./again
    ./corbel fc -v || fail "a question to the compiler became a link"
    if ./corbel fc missing.f90; then fail "the compiler's failure was lost"; fi
    printed=$(./corbel fc gfortran-0 gfortran.f90 2>&1) && fail "a missing compiler was no failure"
    [[ $printed == *"cannot run the compiler"*gfortran-0* ]] || fail "for a missing compiler: $printed"
    ;;
  coarray_library_exports_every_call_of_gfortran)
    nm --dynamic --defined-only "$prefix/$LIBDIR/libcorbel_caf.so" | awk '{ print $3 }' | sort >exported
    if grep -v '^_gfortran_caf_' exported; then fail "those are exported too"; fi
    grep -aoE '_gfortran_caf_[a-z_]+' "$(gfortran -print-prog-name=f951)" | sort -u >emitted
    [[ $(wc -l <emitted) -ge 40 ]] || fail "the compiler's calls were not found in it"
    [[ -z $(comm -13 exported emitted) ]] || fail "these are missing: $(comm -13 exported emitted)"
    ;;
  library_exports_only_corbel_names)
    nm --dynamic --defined-only "$library" >symbols
    grep -q ' corbel_init' symbols || fail "corbel_init is not exported"
    if grep -vE ' (corbel_[a-z0-9_]+(@@?CORBEL_[0-9.]+)?|CORBEL_[0-9.]+)$' symbols; then fail "those are exported too"; fi
    ;;
  library_links_neither_grpc_nor_libfabric)
    ldd "$library" >needed
    grep -q libc.so needed || fail "ldd listed no libraries"
    if grep -E 'grpc|protobuf|libfabric|jemalloc|not found' needed; then fail "libcorbel must not load those"; fi
    ;;
  each_header_compiles_alone) compile_headers "$CC" "$CXX" ;;
  each_header_compiles_alone_with_clang)
    [[ -x $CLANG ]] || fail "this test needs clang-19 or clang"
    compile_headers "$CLANG" "$CLANG"
    ;;
  command_finds_the_program_that_it_execs)
    # Through a link, as from a folder on the user's PATH.
    ln -s "$prefix/bin/corbel" corbel
    [[ $(./corbel ps --help) == *"Usage: corbel ps"* ]] || fail "corbel ps gave no help"
    ;;
  *) fail "there is no test \"${1-}\"" ;;
esac
