# shellcheck shell=bash
# The Debian 12 packages that each kind of work needs, and their installation.

packages_of() {
  local group
  case $1 in
    library)
      echo g++ cmake ninja-build ccache pkg-config libboost-context1.81-dev libcli11-dev \
        libdw-dev libfabric-dev libfmt-dev libhwloc-dev libjemalloc-dev libpmix-dev libspdlog-dev nlohmann-json3-dev \
        opencl-c-headers zlib1g-dev
      ;;
    agent)
      echo libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc libncurses-dev libssl-dev \
        prometheus-cpp-dev
      ;;
    # All that configuring the tests looks for.
    test-build) for group in library agent gtest clang hosts fortran gpu; do packages_of "$group"; done ;;
    agent-tests) echo python3 tmux curl prometheus util-linux abigail-tools python3-protobuf ;;
    gtest) echo libgtest-dev libgmock-dev librapidcheck-dev libblas-dev python3-numpy ;;
    consumers) echo make python3 python3-junitparser python3-sarif-python-om bsdutils mandoc ;;
    profile-readers) echo python3 chromium protobuf-compiler golang-github-google-pprof-dev ;;
    hosts) echo iproute2 nftables libopenmpi-dev openmpi-bin ;;
    gpu) echo pocl-opencl-icd ocl-icd-opencl-dev ;;
    fortran) echo gfortran ;;
    package) echo git dpkg-dev ;;
    fresh-root) echo debootstrap util-linux ;;
    clang) echo clang-19 ;;
    clang-sanitizers) echo libclang-rt-19-dev ;;
    aarch64) echo g++-aarch64-linux-gnu qemu-user cmake ninja-build ccache pkg-config ;;
    # These are unpacked for arm64, and not installed.
    aarch64-sysroot)
      echo libboost-context1.81-dev libcli11-dev libdw-dev libfabric-dev libfmt-dev libhwloc-dev libjemalloc-dev \
        libpmix-dev libspdlog-dev nlohmann-json3-dev opencl-c-headers zlib1g-dev libgtest-dev libgmock-dev
      ;;
    # libomp is version 14, Debian's default: two versions cannot be installed together.
    peers)
      echo python3 libtbb-dev libomp5-14 libopenmpi-dev openmpi-bin libmimalloc-dev libgoogle-perftools-dev \
        libboost-fiber1.81-dev
      ;;
    leak_peers) echo python3 valgrind heaptrack ;;
    format) echo git clang-format-19 ;;
    layers) echo git python3 ;;
    shell) echo git shellcheck ;;
    python) echo git mypy flake8 ;;
    selftest | tidy) echo git python3 clang-19 clang-tidy-19 clang-tools-19 ;;
    idioms) echo git clang-tools-19 ;;
    conformance) echo python3 gfortran gcc-12-source xz-utils ;;
    hpcc) echo python3 hpcc openmpi-bin ;;
    opencoarrays) echo gfortran libcoarrays-openmpi-dev openmpi-bin ;;
    *) die "there is no group of packages called \"$1\"" ;;
  esac
}

is_debian_12() {
  grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

is_installed() {
  dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
}

install_packages() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300) conflicts answer
  heading "Installing: $*"
  if [[ $(id -u) != 0 ]]; then
    command -v sudo >/dev/null || die "there is no sudo. As root, run: apt-get update && apt-get install $*"
    apt=(sudo "${apt[@]}")
  fi
  # One unreachable third-party source fails the update, though Debian's own lists arrived.
  "${apt[@]}" -qq update || echo "dev: apt-get update failed; trying with the lists at hand" >&2

  conflicts=$(apt-get --simulate --no-install-recommends install "$@" | awk '$1 == "Remv" { printf " %s", $2 }') ||
    die "apt cannot install these packages: $*"
  if [[ -n $conflicts ]]; then
    echo "These installed packages conflict with them, and apt would remove them:$conflicts"
    if [[ ${CI-} != true ]]; then
      [[ -t 0 ]] || die "nothing was changed. To accept that, run as root: apt-get install $*"
      read -r -p "Go on? [y/N] " answer
      [[ $answer == [yY]* ]] || die "nothing was changed"
    fi
  fi
  "${apt[@]}" -qq --yes --no-install-recommends install "$@" </dev/null || die "apt could not install: $*"
}

# need_packages GROUP...
need_packages() {
  local group names package wanted=() missing=()
  for group in "$@"; do
    names=$(packages_of "$group")
    for package in $names; do
      [[ " ${wanted[*]} " == *" $package "* ]] || wanted+=("$package")
    done
  done
  if ! is_debian_12; then
    echo "dev: this is not Debian 12, so nothing is installed for you. If the next step fails, install your" >&2
    echo "     system's equivalents of: ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    is_installed "$package" || missing+=("$package")
  done
  [[ ${#missing[@]} == 0 ]] || install_packages "${missing[@]}"
}
