#!/bin/bash
# As root, from the project's folder: makes the virtual machine's disks, boots it, and judges.
#   run.sh SUITE PACKAGE
# CUTS is the number of power cuts, and SEED chooses their moments.
set -euo pipefail
PATH=$PATH:/usr/sbin
cache=${PADDOCK_CACHE:-/var/cache/paddock}
work=$(mktemp -d)
machine=
trap '[ -z "$machine" ] || kill -KILL "$machine"; rm -rf --one-file-system "$work"' EXIT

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
for pointer in "$cache"/images/{base,docker}-*; do
  id=$(cat "$pointer")
  [ -e "$cache/images/$id.ext4" ] || continue
  (cd "$cache/images" && cp -a --parents "${pointer##*/}" "$id".ext4 "$id"/{image.json,below} "$work/images")
done
images=$work/images.img
make_disk "$work/images" "$images" "$(($(du -sm "$work/images" | cut -f1) * 2))M"

mkdir "$work/payload"
cp tests/vm/{api,checks,power-cuts}.sh "$work/payload"
cp "$2" "$work/payload/paddock.deb"
make_disk "$work/payload" "$work/payload.img" 200M

# boot SCRIPT: with the system disk $work/disk, in the background. Its output goes to $work/console.
boot() {
  local disk disks=(-drive "file=$work/disk,format=qcow2,if=virtio")
  for disk in "$images" "$work/payload.img" "$work/promises"; do
    disks+=(-drive "file=$disk,format=raw,if=virtio,snapshot=on")
  done
  : >"$work/console"
  qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 2 -m 3G -nic none -display none -serial "file:$work/console" \
    "${disks[@]}" -kernel "$system/vmlinuz" -initrd "$system/initrd.img" \
    -append "root=/dev/vda rw console=ttyS0 quiet systemd.show_status=0 systemd.run=/opt/$1" </dev/null &
  machine=$!
}

# Waits for that line of output, for half an hour at most.
await() {
  local deadline=$((SECONDS + 1800))
  until grep -aq "vm: $1" "$work/console"; do
    if ((SECONDS > deadline)) || grep -aq 'vm: FAILED' "$work/console" || ! kill -0 "$machine" 2>/dev/null; then
      sleep 2
      cut_power
      return 1
    fi
    sleep 0.2
  done
}

# What the machine has only in its memory is lost, and so is what QEMU was not told to flush.
cut_power() {
  kill -KILL "$machine" 2>/dev/null || true
  wait "$machine" 2>/dev/null || true
  machine=
  grep -ao 'vm: .*' "$work/console" | tr -d '\r' | tee "$work/lines"
}

fresh_disk() { qemu-img create -q -f qcow2 -F raw -b "$system/disk" "$work/disk"; }

truncate -s 1M "$work/promises"
fresh_disk
boot checks.sh
await "all passed"
cut_power

cuts=${CUTS:-20}
RANDOM=${SEED:-$$}
fresh_disk
for ((cut = 1; cut <= cuts; ++cut)); do
  boot power-cuts.sh
  # Half of the cuts come right after a promise, however slow the machine is.
  await promised
  sleep "$((RANDOM % 2 * (RANDOM % 15))).$((RANDOM % 10))"
  cut_power
  if grep -q 'vm: FAILED' "$work/lines"; then exit 1; fi
  echo "Power cut $cut of $cuts"
  sed -n 's/^vm: promised \(.*\) \.$/\1/p' "$work/lines" >"$work/promises"
  ((cut < cuts)) || echo end >>"$work/promises"
  truncate -s 1M "$work/promises"
done
((cuts > 0)) || exit 0
boot power-cuts.sh
await "all passed"
cut_power
