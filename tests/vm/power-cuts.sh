#!/bin/bash
# Runs inside the virtual machine, at each boot: checks what the last boot was promised, and then
# works until the power is cut. Each promise is a line of output, which the next boot finds in
# /dev/vdd. After the last cut that also has the line "end".
# shellcheck source=tests/vm/api.sh
source /opt/api.sh

# It has a number in memory and in a file that nobody syncs. It answers with both, and with what is
# left of a large string, and then raises both.
# shellcheck disable=SC2016 # Perl expands them.
counter='perl -MIO::Socket -e '\''$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1:8000", Listen => 5, ReuseAddr => 1);
  $big = "x" x 4e6; $n = 0;
  while (1) {
    open F, ">number"; print F $n; close F; undef $c;
    $c = $s->accept; open F, "number"; print $c "$n ", scalar(<F>), " ", $big =~ tr/x//; ++$n }'\'
count() { run "$1" 'nc -d 127.0.0.1 8000'; }
names() { rest GET "/$1" | jq -r ".$1[] | select(.source != \"built in\") | .name"; }

check_promise() {
  case $1 in
  stopped) expect "$2 was at rest, and has its memory" '"memory":true' api POST "/$2/start"
    expect "and its disk" '"stdout":"1 1 4000000"' count "$2" ;;
  checkpoint) expect "the checkpoint of $2 is restored" '"memory":true' api POST "/$2/checkpoints/kept/restore"
    expect "with its memory and its disk" '"stdout":"1 1 4000000"' count "$2" ;;
  files) expect "$2 was stopped, and has its files" '"running"' api POST "/$2/start"
    expect "whole" '"stdout":"1"' run "$2" 'cat number' ;;
  image) expect "the image $2 starts" '"running"' api POST "" "{\"name\": \"of-$2\", \"image\": \"$2\"}"
    expect "with its files" '"stdout":"1"' run "of-$2" 'cat number' ;;
  secret) expect "the secret $2 is there" "\"$2\"" rest GET /secrets ;;
  key) expect "a key works" '"sandboxes"' curl -sS -H "Authorization: Bearer $2" localhost:7723/v1/sandboxes ;;
  esac
}

# Promised or not, each must start, and memory that is restored must fit its disk.
check_and_delete() {
  local started
  started=$(api POST "/$1/start")
  expect "$1 starts" '"running"' echo "$started"
  if [[ $started =~ \"memory\":true ]]; then
    expect "its memory fits its disk" '"stdout":"(0 0|1 1|2 2) 4000000"' count "$1"
  elif [[ $started =~ "cannot be restored" ]]; then
    echo "not so: a dump was half written: $started" && return 1
  fi
  expect "it is deleted" '"deleted"' api DELETE "/$1"
}

# promise KIND NAME PATTERN COMMAND...
promise() {
  expect "$1 $2" "$3" "${@:4}" >/dev/null
  echo "promised $1 $2 ."
}

is_asleep() { until api GET "/$1" | grep '"status":"sleeping"'; do sleep 0.1; done; }

work() {
  local name=w$RANDOM$RANDOM
  expect "a fork" '"running"' api POST /seed/fork "{\"name\": \"$name\"}" >/dev/null
  count "$name" >/dev/null
  case $((RANDOM % 7)) in
  0) promise stopped "$name" '"stopped"' api POST "/$name/stop" ;;
  1) api POST "/$name/sleep" >/dev/null &
    promise stopped "$name" sleeping is_asleep "$name" ;;
  2) promise checkpoint "$name" '"memory":true' api POST "/$name/checkpoints" '{"name": "kept"}' ;;
  3) promise files "$name" '"stopped"' api POST "/$name/stop" '{"memory": false}' ;;
  4) promise image "$name" '"img_' api POST "/$name/save" "{\"image\": \"$name\"}" ;;
  5) promise secret "${name^^}" "${name^^}" rest PUT "/secrets/${name^^}" '{"value": "a-secret-value", "modes": ["process-env"]}'
    promise key "$(rest POST /keys '{}' | jq -er .key)" . echo made ;;
  # Its disk moves on after a wake, so its old memory must not come back.
  6) api POST "/$name/sleep" >/dev/null && run "$name" 'nc -d 127.0.0.1 8000; sync' >/dev/null ;;
  esac
}

if [ ! -e /installed ]; then
  dpkg --install /opt/paddock.deb >/dev/null
  touch /installed
  sync
fi
systemctl start paddock
if [ ! -e /seeded ]; then
  expect "a sandbox is created" '"running"' api POST "" '{"name": "seed"}'
  run seed "$counter & until [ -s number ]; do sleep 0.1; done" >/dev/null
  expect "and stopped" '"memory":true' api POST /seed/stop
  touch /seeded
  sync /seeded /
fi

promises=$(tr -d '\0' </dev/vdd)
while read -r kind name; do check_promise "$kind" "$name"; done <<<"$promises"
for name in $(names sandboxes); do [ "$name" = seed ] || check_and_delete "$name"; done
for name in $(names images); do rest DELETE "/images/$name" >/dev/null; done

if ! grep -qx end <<<"$promises"; then
  while true; do work; done
fi
api DELETE /seed >/dev/null
printf '[pool]\nsize = 0\n' | install -D /dev/stdin /etc/paddock/paddock.toml
systemctl restart paddock
expect "no disk or dump is left" '^$' find "/proc/$(pgrep -x paddock-host)/root/run/paddock/pool/machines/" /var/lib/paddock/host/dumps -mindepth 1 -maxdepth 1
echo "all passed"
sleep 1
