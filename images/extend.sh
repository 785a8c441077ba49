#!/bin/sh
# Makes $2/root a layer that adds the packages $3 to the layers $1, and runs $2/customize.sh in it.
# It runs in mount and process namespaces of its own.
set -eu
draft=$2
root=$draft/merged

mkdir "$draft/root" "$draft/work" "$root"
mount -t overlay -o "lowerdir=$1,upperdir=$draft/root,workdir=$draft/work,index=off,metacopy=off,redirect_dir=off" overlay "$root"
mount -t proc proc "$root/proc"
mount -t tmpfs -o mode=755 tmpfs "$root/dev"
for device in null zero random urandom; do cp -R --preserve=mode "/dev/$device" "$root/dev/"; done
mkdir "$root/dev/shm"
ln -s /proc/self/fd "$root/dev/fd"
cp -L /etc/resolv.conf /etc/hosts "$root/etc/"

export DEBIAN_FRONTEND=noninteractive HOME=/root LANG=C.UTF-8
# The layers below belong to the sandboxes' ids, so apt's own user could not write there.
apt() { chroot "$root" apt-get -o APT::Sandbox::User=root -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-unsafe-io "$@"; }
if [ -n "$3" ]; then
  apt update
  # shellcheck disable=SC2086 # One word for each package.
  apt install --yes --no-install-recommends $3
fi
chroot "$root" sh -eu <"$draft/customize.sh"

apt clean
rm -r "$root/etc/resolv.conf" "$root/etc/hosts"
find "$root/var/lib/apt/lists" -type f -delete
