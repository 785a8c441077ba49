#!/bin/bash
# Runs inside the virtual machine, at each of its two boots.
# shellcheck source=tests/vm/api.sh
source /opt/api.sh
settings=/etc/paddock/paddock.toml

count() { run "$1" 'nc -d 127.0.0.1 8000'; }

# The emulated machine is slow.
run_long() { api POST "/$1/exec" "$(jq -nc --arg command "$2" '{$command, timeout_seconds: 900}')"; }

containers() {
  expect "a sandbox with containers is created" '"running"' api POST "" '{"name": "d", "profile": "docker", "wait": true}'
  # shellcheck disable=SC2016 # The sandbox expands it.
  expect "its engine imports an image" '"exit_code":0' run_long d 'programs="/bin/sh /bin/nc /bin/tail /bin/sleep"
    tar -ch $programs $(ldd $programs | grep -o "/lib[^ ]*" | sort -u) --hard-dereference | docker import - tiny'
  expect "it builds" '"exit_code":0' run_long d 'printf "FROM tiny\nRUN echo built >/page" | docker build -t site -'
  expect "a published port answers" 'built' run_long d \
    'docker run -d --init -p 8080:80 site sh -c "while :; do nc -Nl 80 </page; done"; until nc -d localhost 8080 | grep .; do sleep 1; done'
  expect "a container has its own memory limit" '"exit_code":137' run_long d 'docker run --rm -m 20m tiny tail /dev/zero'
  expect "and the network rules" 'was blocked' run_long d 'docker run --rm tiny nc -d host.paddock.internal 7724'
  expect "the sandbox forks with memory" '"memory":true' api POST /d/fork '{"name": "e"}'
  expect "and the container runs in the fork" 'built' run_long e 'until nc -d localhost 8080 | grep .; do sleep 1; done'
  expect "both are deleted" 'deleted.*deleted' eval 'api DELETE /d; api DELETE /e'
}


shared_memory() {
  expect "a large sandbox is created" '"running"' api POST "" '{"name": "l", "profile": "large"}'
  # shellcheck disable=SC2016 # Perl expands them.
  run_long l 'perl -MIO::Socket -e '\''$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 5);
    open F, "/dev/zero"; sysread F, $big, 2e8; vec($big, 4096 * $_, 8) = 1 for 0 .. 48827; open F, ">up";
    while ($c = $s->accept) { vec($big, 4096 * $_ + ++$n % 4096, 8) = 0 for 1 .. 2000; print $c unpack("%32Q*", $big); undef $c }'\'' &
    until [ -e up ]; do sleep 0.1; done' >/dev/null
  expect "it is saved" '"memory":true' api POST /l/checkpoints '{"name": "all"}'
  expect "and forked twelve times" '"memory":true' api POST /l/fork '{"name": "m", "checkpoint": "all", "count": 12}'
  expect "they share its memory" '"shared_memory_bytes":20[0-9]{7}' api GET /m-1/stats
  expect "which counts once" '^anon 4[0-9]{8}$' bash -c 'grep "^anon " /sys/fs/cgroup/*/paddock-*.scope/paddock-????????/memory.stat'
  grep AnonHugePages /proc/meminfo
  local answer
  answer=$(run_long l 'nc -d 127.0.0.1 8000' | grep -o '"stdout":"[0-9][0-9]*"')
  expect "a fork computes the same" "$answer" run_long m-1 'nc -d 127.0.0.1 8000'
  expect "it stops" '"memory":true' api POST /m-2/stop
  expect "with only its changes" '^(19|2[0-2])[0-9]\s' du -sm /var/lib/paddock/host/dumps
  pkill -KILL -x paddock-holder
  expect "it wakes" '"memory":true' api POST /m-2/start
  expect "and computes the same" "$answer" run_long m-2 'nc -d 127.0.0.1 8000'
  expect "as does one whose holder has gone" "$answer" run_long m-3 'nc -d 127.0.0.1 8000'
  for name in l m-{1..12}; do api DELETE "/$name" >/dev/null; done
}

first_boot() {
  mkdir /etc/paddock
  cat >"$settings" <<'TOML'
[pool]
size = 1
[profiles.default]
cpus = 1
memory = "128MiB"
disk = "50MB"
processes = 40
egress.allow = ["127.0.0.1:7723"]
[profiles.large]
memory = "512MiB"
[profiles.docker]
image = "docker"
containers = true
memory = "1GiB"
TOML
  dpkg --install /opt/paddock.deb >/dev/null
  uname -r
  expect "the package starts its unit" '^active' systemctl is-active paddock
  useradd --groups paddock member
  expect "a member of the group runs a command" '^42' setpriv --reuid member --regid member --init-groups paddock run 'echo 42'
  expect "doctor finds cgroup v2, btrfs and a working fork" 'cgroups +v2.*ok +storage.*ok +memory.*ok +fork' paddock doctor

  expect "a sandbox is created" '"running"' api POST "" '{"name": "a"}'
  expect "it sees one CPU" '"stdout":"1\\n"' run a nproc
  expect "and its own memory" '131072 kB' run a 'grep MemTotal /proc/meminfo'
  expect "memory is limited" 'out of memory' run a 'tail /dev/zero'
  expect "processes are limited" 'process limit' run a 'perl -e "pipe R, W; (fork // exit 1) or do { close W; <R>; exit } for 1 .. 60"'
  expect "the disk is limited" 'quota exceeded.*disk limit' run a 'cat /dev/zero > /var/big'
  expect "room can be made" '"exit_code":0' run a 'rm /var/big'
  expect "an allowed port is reached" 'status.*ok' run a 'curl -s host.paddock.internal:7723/healthz'
  expect "another is blocked" 'was blocked' run a 'curl -s host.paddock.internal:7724'

  # shellcheck disable=SC2016 # The sandbox expands it.
  run a 'perl -MIO::Socket -e '\''$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 5);
    open F, ">up"; print {$s->accept} ++$n while 1'\'' & until [ -e up ]; do sleep 0.1; done' >/dev/null
  expect "a server counts" '"stdout":"1"' count a
  expect "it forks with memory" '"memory":true' api POST /a/fork '{"name": "b"}'
  expect "the fork counts on" '"stdout":"2"' count b
  expect "so does the parent" '"stdout":"2"' count a
  expect "the fork has limits" 'out of memory' run b 'echo new > file; tail /dev/zero'
  expect "a checkpoint of files is made" '"memory":false' api POST /b/checkpoints '{"memory": false}'
  expect "a diff sees a change" '/etc/hostname.*modified' api GET '/b/diff?path=/etc'
  expect "the fork stops" '"stopped"' api POST /b/stop

  shared_memory
  containers

  expect "one memory limit lies above all sandboxes" '^[0-9]+$' bash -c 'cat /sys/fs/cgroup/*/paddock-*.scope/paddock-????????/memory.max'
  echo '[profiles.fresh]' >>"$settings"
  systemctl reload paddock
  until paddock profile ls | grep -q fresh; do sleep 0.5; done
  echo "ok: a reload adds a profile"
  systemctl restart paddock
  expect "the parent ran on through a restart of the unit" '"stdout":"3"' count a
  expect "and still has the network" 'status.*ok' run a 'curl -s host.paddock.internal:7723/healthz'
  touch /rebooted
  systemctl reboot
  sleep infinity
}

second_boot() {
  expect "the unit is enabled" '^enabled' systemctl is-enabled paddock
  systemctl start paddock
  expect "after a reboot the running sandbox has its files only" '"stdout":"up\\n".*were lost' run a ls
  expect "the stopped one wakes with its memory" '"memory":true' api POST /b/start
  expect "and counts on" '"stdout":"3"' count b
  expect "reset works" Removed paddock reset --yes
  expect "and leaves nothing" '^$' bash -c 'losetup -l; pgrep paddock; find /sys/fs/cgroup -name "m_*"'
echo "all passed"
  sleep 1
}

if [ -e /rebooted ]; then second_boot; else first_boot; fi
