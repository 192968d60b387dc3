# shellcheck shell=bash
# A minimal Debian 12 in a folder, and commands run inside it. Both need root.

# make_fresh_root FOLDER: debootstrap runs once, and its result is kept in build/bookworm.tar.
make_fresh_root() {
  local kept=${root:?}/build/bookworm.tar
  if [[ -f $kept ]]; then
    mkdir "$1"
    tar -C "$1" -xf "$kept"
  else
    echo "Running debootstrap"
    unshare --mount debootstrap --variant=minbase bookworm "$1" >/dev/null || die "debootstrap failed"
    tar -C "$1" -cf "$kept.part" .
    mv "$kept.part" "$kept"
  fi
  cp /etc/resolv.conf /etc/hosts "$1/etc"
}

# in_fresh_root FOLDER COMMAND...: for at most an hour. Its mounts and processes are in namespaces that end with it.
in_fresh_root() {
  # shellcheck disable=SC2016 # for the inner shell
  timeout --foreground --signal KILL 3600 unshare --mount --pid --fork --kill-child bash -ec '
    mount -t proc proc "$0/proc"
    mount -t sysfs -o ro sysfs "$0/sys"
    mount -t tmpfs tmpfs "$0/dev/shm"
    chroot "$0" env -i PATH=/usr/sbin:/usr/bin HOME=/root LC_ALL=C.UTF-8 "$@"' "$@" </dev/null
}
