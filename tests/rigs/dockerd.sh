#!/bin/bash
# A private Docker Engine for tests and benchmarks. Run as root.
#   dockerd.sh up | down        "up" prints the value for DOCKER_HOST
# It lives in its own net/mount/pid/uts/ipc/cgroup namespaces and has no route out.
set -euo pipefail
SELF=$(readlink -f "$0")
STATE=${STATE:-${TMPDIR:-/tmp}/paddock-rig-docker}; CG=paddock-rig-docker
export DOCKER_HOST=unix://$STATE/docker.sock
# shellcheck source=tests/rigs/namespaces.sh
source "$(dirname "$SELF")/namespaces.sh"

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
_join) join_namespaces PATH=/usr/sbin:/usr/bin:/sbin:/bin;;
_inside)
  mount_private_views
  for d in /run /opt /etc/docker; do mount -t tmpfs tmpfs $d; done   # shim sockets, /opt/containerd, key.json
  echo 'nameserver 127.0.0.1' >/run/resolv.conf; mount --bind /run/resolv.conf /etc/resolv.conf
  mount --make-rshared /
  ip link set lo up
  printf '#!/bin/sh\nexec runsc --network=none "$@"\n' >/run/gvisor; install /run/gvisor "$STATE/gvisor"
  # As newer versions of gVisor are by default.
  sed 's/--network=none/& --overlay2=root:memory/' /run/gvisor | install /dev/stdin "$STATE/gvisor-overlay"
# --dns: without it Docker hands containers a public resolver.
  exec tini -- dockerd -H "$DOCKER_HOST" --data-root "$STATE/data" --exec-root /run/docker --pidfile /run/docker.pid \
    --storage-driver overlay2 --bip 172.30.0.1/24 --ip 127.0.0.1 --dns 172.30.0.1 --shutdown-timeout 2 --add-runtime "runsc=$STATE/gvisor" \
    --add-runtime "runsc-overlay=$STATE/gvisor-overlay";;
down) take_down;;
*) echo "usage: $0 up|down" >&2; exit 2;;
esac
