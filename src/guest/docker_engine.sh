#!/bin/sh
# The guest's hand on the sandbox's Docker Engine. $1 names a function below, or is `exec`.
set -eu
socket=/run/paddock-docker.sock
# Lists the containers that `pause` has stopped, in the order in which they had started.
paused=/var/lib/docker/paddock-paused
export DOCKER_HOST=unix://$socket
unset DOCKER_CONTEXT

mount_cgroups() {
  umount --recursive /sys/fs/cgroup # The sandbox has them read-only.
  if ! cut -d: -f2 /proc/self/cgroup | grep -qw memory; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    # A cgroup passes its controllers on only while it has no process of its own.
    mkdir -p /sys/fs/cgroup/init
    for _ in 1 2 3 4 5 6 7 8 9 10; do
      while read -r id; do echo "$id" >/sys/fs/cgroup/init/cgroup.procs || :; done </sys/fs/cgroup/cgroup.procs
      if sed 's/[^ ]*/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control; then break; fi
    done 2>/dev/null
    return
  fi
  mount -t tmpfs tmpfs /sys/fs/cgroup
  # Only these are the sandbox's own to divide.
  cut -d: -f2 /proc/self/cgroup | grep -wE 'cpu|cpuacct|memory|pids' | while read -r controllers; do
    mkdir "/sys/fs/cgroup/$controllers"
    mount -t cgroup -o "$controllers" cgroup "/sys/fs/cgroup/$controllers"
  done
  # runc insists on a cgroup for devices, but sets nothing there in a user namespace.
  mkdir /sys/fs/cgroup/devices
  mount --bind /sys/fs/cgroup/pids /sys/fs/cgroup/devices
}

# Runs in a mount namespace of its own, so that every mount of the engine's ends with it.
serve() {
  mount_cgroups
  for folder in /run/docker /run/containerd; do
    mkdir -p $folder
    mount -t tmpfs tmpfs $folder
  done
  set -- --host "$DOCKER_HOST" --pidfile /run/docker/docker.pid --log-level warn
  # A registry on the gateway's machine needs no TLS, as one on localhost would not.
  own_machine=$(getent ahostsv4 host.paddock.internal | sed -n '1s/ .*//p')
  [ -e /etc/docker/daemon.json ] || [ -z "$own_machine" ] || set -- "$@" --insecure-registry "$own_machine/32"
  DOCKER_DRIVER=overlay2 exec dockerd "$@"
}

field() { docker inspect --format "{{$1}}" "$2"; }

# As Compose does it, if any of the others depends on this service being healthy.
await_health() {
  service=$(field 'index .Config.Labels "com.docker.compose.service"' "$1")
  grep -qF "$service:service_healthy" $paused || return 0
  for _ in $(seq 200); do
    [ "$(field .State.Health.Status "$1")" = starting ] || return 0
    sleep 0.2
  done
}

resume() {
  until docker version >/dev/null 2>&1; do sleep 0.05; done
  [ -e $paused ] || return 0
  while read -r _ id removes _; do
    if [ "$removes" = true ]; then docker update --restart no "$id"; else docker start "$id"; fi || continue
    await_health "$id"
  done <$paused >/dev/null
  rm $paused
}

# $1 is the engine's process.
pause() {
  format='{{.State.StartedAt}} {{.Id}} {{.HostConfig.AutoRemove}} {{index .Config.Labels "com.docker.compose.depends_on"}}'
  docker ps --quiet | xargs -r docker inspect --format "$format" | sort >$paused
  [ -s $paused ] || rm $paused
  removing=$([ ! -e $paused ] || awk '$3 == "true" { print $2 }' $paused)
  # The engine would remove those that were started with --rm as they stop. So it stops the others,
  # and then must not see these end.
  others=$([ ! -e $paused ] || awk '$3 != "true" { print $2 }' $paused)
  if [ -z "$removing" ]; then
    kill -TERM "$1"
    return
  fi
  stops=$(for id in $removing; do field '.State.Pid}} {{or .Config.StopSignal "SIGTERM"' "$id"; done)
  # shellcheck disable=SC2086 # One word for each.
  [ -z "$others" ] || docker stop $others >/dev/null
  kill -KILL "$1"
  echo "$stops" | while read -r process signal; do kill -s "${signal#SIG}" "$process" || :; done
  for id in $removing; do
    sed -i 's/"RestartPolicy":{"Name":"[a-z]*"/"RestartPolicy":{"Name":"always"/' "/var/lib/docker/containers/$id/hostconfig.json"
  done
  for _ in $(seq 100); do
    echo "$stops" | while read -r process _; do [ ! -e "/proc/$process" ] || exit 1; done && break
    sleep 0.1
  done
}

"$@"
