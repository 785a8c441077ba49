#!/bin/bash
# As root, from the project's folder: makes the virtual machine's disks, boots it, and judges.
#   run.sh SUITE PACKAGE
set -euo pipefail
PATH=$PATH:/usr/sbin
cache=${PADDOCK_CACHE:-/var/cache/paddock}
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT

# make_disk FOLDER FILE SIZE
make_disk() {
  mkfs.ext4 -q -d "$1" "$2.new" "$3" >/dev/null
  mv "$2.new" "$2"
}

# With what the package needs, since the machine has no network.
packages=linux-image-amd64,systemd-sysv,udev,curl,jq,procps,$(dpkg-deb --field "$2" Depends | sed 's/ [(|][^,]*//g; s/ //g')
system=$cache/vm/system-$(sha256sum <<<"$1 $packages" | cut -c1-16)
if [ ! -e "$system/disk" ]; then
  echo "Building the virtual machine's system"
  mkdir -p "$system"
  unshare --mount mmdebstrap --quiet --variant=apt --include="$packages" "$1" "$work/root"
  cp -L "$work/root/vmlinuz" "$work/root/initrd.img" "$system"
  printf '%s\n' '/dev/vdb /var/cache/paddock/images ext4 defaults 0 0' '/dev/vdc /opt ext4 ro 0 0' \
    >"$work/root/etc/fstab"
  make_disk "$work/root" "$system/disk" 16G
fi

mkdir "$work/images"
for pointer in "$cache"/images/base-*; do cp -an "$pointer" "$cache/images/$(cat "$pointer")" "$work/images"; done
images=$work/images.img
make_disk "$work/images" "$images" "$(($(du -sm "$work/images" | cut -f1) * 2))M"

mkdir "$work/payload"
cp tests/vm/checks.sh "$work/payload"
cp "$2" "$work/payload/paddock.deb"
make_disk "$work/payload" "$work/payload.img" 200M

disks=()
for disk in "$system/disk" "$images" "$work/payload.img"; do
  disks+=(-drive "file=$disk,format=raw,if=virtio,snapshot=on")
done
timeout 1h qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 2 -m 3G -nic none -display none -serial stdio \
  "${disks[@]}" -kernel "$system/vmlinuz" -initrd "$system/initrd.img" \
  -append "root=/dev/vda rw console=ttyS0 quiet systemd.show_status=0 systemd.run=/opt/checks.sh" \
  </dev/null | tee "$work/console" | grep -a --line-buffered -o 'vm: .*'
grep -aq 'vm: all passed' "$work/console"
