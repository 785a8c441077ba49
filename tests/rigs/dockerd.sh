#!/bin/bash
# A private Docker Engine for tests and benchmarks. Run as root.
#   dockerd.sh up | down        "up" prints the value for DOCKER_HOST
# It lives in its own net/mount/pid/uts/ipc/cgroup namespaces and has no route out.
set -euo pipefail
SELF=$(readlink -f "$0")
STATE=${STATE:-${TMPDIR:-/tmp}/paddock-rig-docker}; CG=paddock-rig-docker
export DOCKER_HOST=unix://$STATE/docker.sock
HIER="cpu cpuacct cpuset memory devices freezer blkio pids systemd unified"   # cgroup v1 hybrid only

# Our cgroups are children of the caller's, so the caller's limits still apply.
make_cgroups() {
  local h key dir
  for h in $HIER; do
    case $h in systemd) key=name=systemd;; unified) key=;; *) key=$h;; esac
    dir=/sys/fs/cgroup/$h$(awk -F: -v k="$key" '$2==k{sub(/\/$/,"",$3); print $3}' /proc/self/cgroup)/$CG
    mkdir "$dir"; echo "$dir" >>"$STATE/cgroups"
    if [ "$h" = cpuset ]; then cat "$dir/../cpuset.cpus" >"$dir/cpuset.cpus"; cat "$dir/../cpuset.mems" >"$dir/cpuset.mems"; fi
  done
}
# Prints the pid of our namespaces' init, only if that pid is still ours.
init_pid() {
  local p; p=$(cat "$STATE/init.pid" 2>/dev/null) && grep -q "/$CG" "/proc/$p/cgroup" 2>/dev/null && echo "$p"
}

case ${1:-} in
up)
  mkdir "$STATE" || { echo "already up? run: $0 down" >&2; exit 1; }
  make_cgroups
  STATE=$STATE setsid -f "$SELF" _join </dev/null >"$STATE/dockerd.log" 2>&1
  for _ in $(seq 600); do
    if curl -sf -m 5 --unix-socket "$STATE/docker.sock" http://localhost/_ping >/dev/null; then
      echo "$DOCKER_HOST"; exit
    fi
    sleep 0.05
  done
  tail "$STATE/dockerd.log" >&2; exit 1;;
_join)
  while read -r dir; do echo $$ >"$dir/cgroup.procs"; done <"$STATE/cgroups"
  exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin STATE="$STATE" \
    unshare --net --mount --uts --ipc --cgroup --pid --fork --kill-child --propagation private "$SELF" _inside;;
_inside)
  [ $$ = 1 ] || { echo "internal command" >&2; exit 2; }
  read -r outer _ </proc/self/stat; echo "$outer" >"$STATE/init.pid"   # /proc is still the outer one
  mount -t proc proc /proc
  for d in kernel vm fs; do mount -o bind,ro /proc/sys/$d /proc/sys/$d; done   # machine-wide sysctls
  mount -t sysfs -o ro sysfs /sys; mount -t tmpfs tmpfs /sys/fs/cgroup
  for h in $HIER; do
    mkdir /sys/fs/cgroup/"$h"
    case $h in
      systemd) mount -t cgroup -o none,name=systemd cgroup /sys/fs/cgroup/"$h";;
      unified) mount -t cgroup2 cgroup2 /sys/fs/cgroup/"$h";;
      *) mount -t cgroup -o "$h" cgroup /sys/fs/cgroup/"$h";;
    esac
  done
  for d in /run /opt /etc/docker; do mount -t tmpfs tmpfs $d; done   # shim sockets, /opt/containerd, key.json
  echo 'nameserver 127.0.0.1' >/run/resolv.conf; mount --bind /run/resolv.conf /etc/resolv.conf
  mount --make-rshared /
  ip link set lo up
  printf '#!/bin/sh\nexec runsc --network=none "$@"\n' >/run/gvisor; install /run/gvisor "$STATE/gvisor"
  # --dns: without it Docker hands containers a public resolver.
  exec tini -- dockerd -H "$DOCKER_HOST" --data-root "$STATE/data" --exec-root /run/docker --pidfile /run/docker.pid \
    --storage-driver overlay2 --bip 172.30.0.1/24 --ip 127.0.0.1 --dns 172.30.0.1 --shutdown-timeout 2 --add-runtime "runsc=$STATE/gvisor";;
down)
  [ -f "$STATE/cgroups" ] || exit 0
  if p=$(init_pid); then
    # A frozen (paused) task cannot die on cgroup v1: thaw first. Killing init ends the whole pid namespace.
    find "$(grep /freezer/ "$STATE/cgroups")" -name freezer.state -exec sh -c 'echo THAWED >"$1"' _ {} \;
    kill -KILL "$p"
  fi
  for _ in $(seq 200); do
    left=; while read -r dir; do [ ! -d "$dir" ] || find "$dir" -depth -type d -delete 2>/dev/null || left=1; done <"$STATE/cgroups"
    [ -n "$left" ] || { rm -rf --one-file-system "$STATE"; exit; }
    sleep 0.1
  done
  echo "cgroups still busy: see $STATE/cgroups" >&2; exit 1;;
*) echo "usage: $0 up|down" >&2; exit 2;;
esac
