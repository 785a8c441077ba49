#!/bin/bash
# Runs in a pristine root, as a user who has sudo.
set -Eeuo pipefail
trap 'echo "FAILED at line $LINENO" >&2; tail -n 30 ~/log >&2' ERR
export NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt CCACHE_DIR=/exchange/ccache

# example PAGE HEADING: the first block of commands below that heading.
example() {
  awk -v heading="$2" '$0 ~ "^#+ " heading "$" { below = 1 }
    inside && /^```/ { exit } inside { print } below && /^```sh/ { inside = 1 }' "/opt/$1"
}

# await PROCESS PATTERN: until the log has it.
await() {
  until grep -q "$2" ~/log; do
    [ -e "/proc/$1" ]
    sleep 1
  done
}

# An agent's calls and the README's fork, by the user given.
main_job() {
  local said call='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"sandbox_exec","arguments":{"sandbox":"copy","command":"echo \"int main() { return 42; }\" >a.c && cc a.c && ./a.out"}}}'
  said=$(sudo -Hu "$1" bash -ec "cd; $(example README.md "Fork a running server")")
  [ "$(grep -o 'visit [0-9]' <<<"$said" | xargs)" = "visit 1 visit 2 visit 3 visit 2" ]
  coproc sudo -Hu "$1" bash -c 'cd; exec paddock mcp'
  echo "$call" >&"${COPROC[1]}"
  read -r said <&"${COPROC[0]}"
  eval "exec ${COPROC[1]}>&-"
  wait "$COPROC_PID"
  [[ $said == *'exit_code\":42'* ]]
  sudo -Hu "$1" paddock rm app copy
  echo "ok: the main job, as $1, with $(command -v paddock)"
}

# What is installed serves a member of its group, and nobody else.
serve_member() {
  : >~/log
  sudo paddock serve 2>&1 | tee -a ~/log >/dev/null &
  await $! "listening on"
  sudo paddock image build base 2>>~/log
  [[ $(sudo -Hu member paddock ls 2>&1 || true) == *"join the group paddock"* ]]
  sudo usermod -aG paddock member
  main_job member
  for file in man/man1/paddock.1 bash-completion/completions/paddock ../lib/systemd/system/paddock.service; do
    compgen -G "$1/share/$file*" >/dev/null
  done
  grep -q "^ExecStart=$1/bin/paddock serve" "$1/lib/systemd/system/paddock.service"
  sudo paddock reset --yes
}

readme() {
  { sudo apt-get update -qq && sudo apt-get install -qq -y --no-install-recommends git; } >~/log 2>&1
  git -c init.defaultBranch=main clone --quiet --bare /exchange/source.bundle origin.git
  git clone --quiet "file://$PWD/origin.git" paddock
  (cd paddock && eval "$(example README.md "Start")") >>~/log 2>&1 &
  await $! "#invitation="
  echo "ok: scripts/start, after $SECONDS s"
  eval "$(example README.md "Connect an agent")"
  grep -q /usr/local/bin/paddock ~/.claude.json
  main_job tester
  sudo paddock reset --yes

  mv paddock elsewhere
  serve_member /usr/local
  mv elsewhere paddock
  cd paddock
  eval "$(example docs/running.md "Installing")" >>~/log 2>&1
  cp build/package/paddock_*.deb /exchange/paddock.deb
}

package() {
  { sudo apt-get update -qq && sudo apt-get install -qq -y --no-install-recommends /exchange/paddock.deb; } >~/log 2>&1
  serve_member /usr
  { sudo apt-get purge -qq -y paddock; } >>~/log 2>&1
  [ ! -e /usr/bin/paddock ]
}

"$1"
