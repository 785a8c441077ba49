# shellcheck shell=bash
# What the rigs share: namespaces and cgroups of their own. The caller sets SELF, STATE and CG.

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
# Runs "$SELF _inside" as process 1 of new namespaces, with only the variables given.
join_namespaces() {
  local dir
  while read -r dir; do echo $$ >"$dir/cgroup.procs"; done <"$STATE/cgroups"
  exec env -i STATE="$STATE" "$@" \
    unshare --net --mount --uts --ipc --cgroup --pid --fork --kill-child --propagation private "$SELF" _inside
}
# The first step of that process.
mount_private_views() {
  local outer d h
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
}
take_down() {
  local p left dir
  [ -f "$STATE/cgroups" ] || exit 0
  if p=$(init_pid); then
    # A frozen (paused) task cannot die on cgroup v1: thaw first. Killing init ends the whole pid namespace.
    find "$(grep /freezer/ "$STATE/cgroups")" -name freezer.state -exec sh -c 'echo THAWED >"$1"' _ {} \; || true
    kill -KILL "$p"
  fi
  for _ in $(seq 200); do
    left=; while read -r dir; do [ ! -d "$dir" ] || find "$dir" -depth -type d -delete 2>/dev/null || left=1; done <"$STATE/cgroups"
    [ -n "$left" ] || { rm -rf --one-file-system "$STATE"; exit; }
    sleep 0.1
  done
  echo "cgroups still busy: see $STATE/cgroups" >&2; exit 1
}
