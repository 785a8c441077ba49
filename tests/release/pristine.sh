#!/bin/bash
# As root, from the project's folder: runs a check as a user with sudo in a new Debian root.
#   pristine.sh SUITE FOLDER CHECK
# FOLDER is its /exchange. The root has its own mounts and processes, and this machine's network.
set -euo pipefail
suite=$1 exchange=$(readlink -f "$2") check=$3

if [ $$ != 1 ]; then
  root=$(mktemp -d)
  trap 'rm -rf --one-file-system "$root"' EXIT
  chmod 755 "$root"
  unshare --mount mmdebstrap --quiet --variant=apt --include=sudo,ca-certificates,mount,passwd "$suite" "$root"
  unshare --mount --pid --fork --kill-child --propagation private "$0" "$@" "$root"
  exit
fi

root=$4
# The same certificate authorities as here, for a network that inspects TLS.
cp -r /usr/local/share/ca-certificates "$root/usr/local/share"
cp -L /etc/resolv.conf /etc/hosts "$root/etc"
cp -r tests/release README.md docs "$root/opt"
mount --bind "$root" "$root"
mkdir -p "$root/exchange" "$root/old"
mount --bind "$exchange" "$root/exchange"
mount --rbind /dev "$root/dev"
mount --rbind /sys "$root/sys"
mount -t proc proc "$root/proc"
mount -t tmpfs -o mode=755 tmpfs "$root/run"
cd "$root"
PATH=/usr/sbin:/usr/bin:/sbin:/bin
pivot_root . old
umount --lazy /old

update-ca-certificates >/dev/null
useradd --create-home --shell /bin/bash tester
useradd --create-home --shell /bin/bash member
echo 'tester ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/tester
chmod -R a+rwX /exchange
# The shell stays as process 1, to reap.
status=0
sudo --login --user tester /opt/release/checks.sh "$check" || status=$?
if command -v paddock >/dev/null; then paddock reset --yes; fi
exit "$status"
