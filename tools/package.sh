#!/usr/bin/env bash
# ./dev package: makes a Debian package, a source archive and a Spack repository in build/package.
# With --check it then tries them, each in a fresh Debian 12 root.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=tools/fresh_root.sh
source "$root/tools/fresh_root.sh"

all=(deb archive fetch)
checks=()
if [[ $# -gt 0 ]]; then
  [[ $1 == --check ]] || die "package takes only --check [${all[*]}]"
  checks=("${@:2}")
  [[ $# -gt 1 ]] || checks=("${all[@]}")
  for check in "${checks[@]}"; do
    [[ " ${all[*]} " == *" $check "* ]] || die "there is no check \"$check\": choose from ${all[*]}"
  done
  [[ $(id -u) == 0 ]] || die "--check enters a fresh root with chroot, so run it as root"
  is_debian_12 || die "--check installs the package in Debian 12, so it must be built on Debian 12"
  [[ -e $root/.git ]] || die "--check needs a git checkout"
  need_packages fresh-root
fi
need_packages library agent package
command -v dpkg-deb >/dev/null || die "only a system with dpkg can make the package"

cd "$root"
umask 022
out=$root/build/package
scratch=$(mktemp -d "${TMPDIR:-/tmp}/corbel-package.XXXXXX")
trap 'rm -rf --one-file-system "$scratch"' EXIT

# fill NAME=VALUE...: copies its input, with each value in place of @NAME@.
fill() {
  local text pair
  text=$(cat)
  for pair in "$@"; do text=${text//"@${pair%%=*}@"/"${pair#*=}"}; done
  printf '%s\n' "$text"
}

# lay_down_files TREE
lay_down_files() {
  local usr=$1/usr docs=$1/usr/share/doc/corbel package
  DESTDIR=$1 cmake --install build/deb >/dev/null
  # The libraries keep their symbol tables: the profiler and `corbel tasks` go by the names of their frames.
  find "$usr/lib" -type f -name 'libcorbel*' -exec strip --strip-debug {} +
  strip --remove-section=.comment "$usr/bin/corbel" "$usr/libexec/corbel/corbel-watch"
  gzip -9n "$usr/share/man/man1/corbel.1"
  ln -s corbel.1.gz "$usr/share/man/man1/corbel-gfortran.1.gz"
  install -D -m 644 packaging/debian/lintian-overrides "$usr/share/lintian/overrides/corbel"
  mkdir -p "$docs"
  cp -r README.md docs examples "$docs"
  # The manual links to these as its reference.
  ln -s ../../../include "$docs/include"
  install -D -m 644 agent/agent.proto "$docs/agent/agent.proto"
  # Their code is inside the binaries, and their licences ask for the notice to go with it.
  for package in libjemalloc-dev libcli11-dev nlohmann-json3-dev libfmt-dev libspdlog-dev; do
    install -D -m 644 "/usr/share/doc/$package/copyright" "$docs/third-party/$package"
  done
  chmod -R u=rwX,go=rX "$1"
}

# linked_packages TREE: what the binaries link, as the value of a Depends field.
linked_packages() (
  local binaries
  mapfile -t binaries < <(find "$1/usr"/{bin,libexec} -type f && find "$1/usr/lib" -type f -name 'libcorbel*')
  # dpkg-shlibdeps wants to be in a source package.
  cd "$scratch"
  printf 'Source: corbel\n\nPackage: corbel\nArchitecture: any\n' >debian/control
  dpkg-shlibdeps -O --warnings=0 -xcorbel "${binaries[@]}" | sed 's/^shlibs:Depends=//'
)

make_deb() {
  local tree=$scratch/debian/corbel library linked
  lay_down_files "$tree"
  mkdir "$tree/DEBIAN"
  echo "activate-noawait ldconfig" >"$tree/DEBIAN/triggers"
  for library in "$tree"/usr/lib/*/libcorbel{,_caf}.so; do
    objdump -p "$library" | sed -nE "s/^ *SONAME +(.*)\.so\.(.*)/\1 \2 corbel (>= $version)/p"
  done >"$tree/DEBIAN/shlibs"
  (cd "$tree" && find usr -type f -print0 | LC_ALL=C sort -z | xargs -0 md5sum >DEBIAN/md5sums)
  linked=$(linked_packages "$tree")
  grep -v '^#' packaging/debian/control |
    fill "VERSION=$version" "ARCHITECTURE=$architecture" "LINKED=$linked" \
      "SIZE=$(du -sk --apparent-size "$tree/usr" | cut -f 1)" \
      "MAINTAINER=${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@localhost}>" >"$tree/DEBIAN/control"
  dpkg-deb --root-owner-group --build "$tree" "$deb" >/dev/null
}

make_archive() {
  git diff --quiet HEAD || echo "dev: the package has your uncommitted changes, and the source archive has not" >&2
  git archive --prefix "corbel-$version/" --output "$archive" HEAD
}

make_spack_repository() {
  local repository=$out/spack_repo/corbel
  mkdir -p "$repository/packages/corbel"
  cp packaging/spack/repo.yaml "$repository"
  fill "VERSION=$version" "SHA256=$(sha256sum <"$archive" | cut -d ' ' -f 1)" \
    <packaging/spack/package.py >"$repository/packages/corbel/package.py"
}

# run_check NAME: tests/install/fresh_root_test.sh has each check, and is all that the root gets besides its subject.
run_check() {
  local fresh=$scratch/root
  make_fresh_root "$fresh"
  cp -r tests/install "$fresh/srv/tests"
  case $1 in
    deb) cp "$deb" "$fresh/srv/corbel.deb" ;;
    archive) cp "$archive" "$fresh/srv/corbel.tar.gz" ;;
    fetch)
      git init --quiet --bare --initial-branch main "$fresh/srv/corbel.git"
      git -C "$fresh/srv/corbel.git" fetch --quiet --depth 1 "file://$root" HEAD:refs/heads/main
      ;;
  esac
  chmod -R a+rX "$fresh/srv"
  in_fresh_root "$fresh" env "VERSION=$version" "CMAKE_BUILD_PARALLEL_LEVEL=$jobs" \
    bash /srv/tests/fresh_root_test.sh "$1" || die "the check \"$1\" failed"
  rm -rf --one-file-system "$fresh"
}

heading "Building build/deb"
build deb
version=$(build/deb/bin/corbel --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
deb=$out/corbel_${version}_$architecture.deb
archive=$out/corbel-$version.tar.gz

heading "Making build/package"
rm -rf "$out"
mkdir -p "$out"
make_deb
if [[ -e .git ]]; then
  make_archive
  make_spack_repository
else
  echo "This is no git checkout, so there is no source archive to make."
fi
printf '%s\n' "$out"/*

for check in "${checks[@]}"; do
  heading "In a fresh root: $check"
  run_check "$check"
done
[[ ${#checks[@]} == 0 ]] || heading "The checks passed: ${checks[*]}"
