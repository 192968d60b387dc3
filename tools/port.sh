#!/usr/bin/env bash
# ./dev port: builds and tests with another compiler, with newer libraries or for another CPU. See docs/platforms.md.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"

# The compilers of conda-forge come with an old C library, which Debian's other libraries cannot be linked with. These
# scripts point them to the system's. They are scripts so that the tests that compile programs get the same.
write_conda_compilers() {
  local prefix=$1 name multiarch
  multiarch=$(cc -print-multiarch)
  mkdir -p "$prefix/compilers"
  for name in gcc g++; do
    {
      echo '#!/usr/bin/env bash'
      printf 'exec'
      printf ' %q' "$prefix"/bin/*-linux-gnu-"$name" --sysroot=/ -idirafter "/usr/include/$multiarch" \
        "-B/usr/lib/$multiarch" "-Wl,-rpath,$prefix/lib" "-Wl,-rpath-link,$prefix/lib:/usr/lib/$multiarch" \
        -Wl,--enable-new-dtags
      printf ' "$@"\n'
    } >"$prefix/compilers/$name"
    chmod +x "$prefix/compilers/$name"
  done
}

fetch_conda() {
  local prefix=$root/build/conda/prefix
  if [[ ! -f $prefix/fetched ]]; then
    command -v micromamba >/dev/null || die "install micromamba, which fetches the packages from conda-forge"
    heading "Fetching conda-forge's newest GCC, Boost, gRPC and libfabric"
    rm -rf "$prefix"
    mkdir -p "$(dirname "$prefix")"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      gxx_impl_linux-64 libboost-devel libgrpc libprotobuf libfabric zlib ||
      die "micromamba could not fetch the packages"
    write_conda_compilers "$prefix"
    touch "$prefix/fetched"
  fi
  echo "To fetch newer versions than these, remove build/conda:"
  micromamba list --prefix "$prefix" '^(gxx_impl_linux-64|libboost|libgrpc|libprotobuf|libfabric)$' |
    awk '$NF == "conda-forge" { print "  " $1, $2 }'
}

# Debian's arm64 packages, from this system's mirror, through package lists that are kept apart from the system's.
# Nothing is installed.
fetch_sysroot() (
  sysroot=$root/build/aarch64/sysroot
  read -ra packages <<<"$(packages_of aarch64-sysroot)"
  [[ -f $sysroot/fetched && $(<"$sysroot/fetched") == "${packages[*]}" ]] && exit
  heading "Unpacking Debian's arm64 libraries into build/aarch64/sysroot"
  scratch=$(mktemp --directory)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  # shellcheck disable=SC2016 # apt expands it.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Codename: bookworm' | sed -n 1p)
  [[ -n $mirror ]] || die "apt knows no mirror of Debian 12. Is this Debian 12, and has apt-get update been run?"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror bookworm main" >sources.list
  mkdir -p lists/partial cache/archives/partial
  touch status
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=- -o Acquire::Languages=none
    -o "Dir::State::Lists=$PWD/lists" -o "Dir::State::status=$PWD/status" -o "Dir::State::extended_states=$PWD/marks"
    -o "Dir::Cache=$PWD/cache" -o "APT::Sandbox::User=$(id -un)" -o APT::Architecture=arm64 -o APT::Architectures=arm64)
  "${apt[@]}" update
  "${apt[@]}" --yes --download-only --no-install-recommends install "${packages[@]}"

  rm -rf "$sysroot"
  mkdir -p "$sysroot"
  for package in cache/archives/*.deb; do dpkg-deb --extract "$package" "$sysroot"; done
  find "$sysroot" -type l -lname '/*' -print0 | while read -rd '' link; do
    ln --symbolic --force --no-dereference --relative "$sysroot$(readlink "$link")" "$link"
  done
  # qemu looks for every file in the sysroot first, so it must hide none of the host's programs or settings.
  rm -rf "${sysroot:?}"/{bin,sbin,etc,var,usr/bin,usr/sbin}
  echo "${packages[*]}" >"$sysroot/fetched"
)

preset=${1-}
[[ $# -le 1 || $2 == -- ]] || die "port takes one platform. Arguments for ctest follow --."
whole_suite=(test-build agent-tests consumers profile-readers idioms)
case $preset in
  clang) need_packages "${whole_suite[@]}" clang-sanitizers ;;
  conda)
    need_packages "${whole_suite[@]}"
    fetch_conda
    ;;
  aarch64)
    need_packages aarch64
    fetch_sysroot
    ;;
  *) die "port needs a platform: clang, conda or aarch64" ;;
esac

cd "$root"
heading "Building build/$preset"
build "$preset"
heading "Testing build/$preset"
ctest --preset "$preset" --parallel "$jobs" "${@:3}"
if [[ $preset == aarch64 ]]; then
  heading "Testing build/$preset with pages of 64 KiB"
  QEMU_PAGESIZE=65536 ctest --preset "$preset" --parallel "$jobs" "${@:3}"
fi
