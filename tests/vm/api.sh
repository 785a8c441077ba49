# shellcheck shell=bash
# Sourced by the scripts that run inside the virtual machine.
set -Eeuo pipefail
exec > >(sed -u 's/^/vm: /' >/dev/console) 2>&1
trap 'echo "FAILED at line $LINENO"; journalctl -u paddock -o cat -n 30; sleep 1; exit 1' ERR

# rest METHOD ROUTE [BODY]
rest() { curl -sS --unix-socket /var/lib/paddock/paddock.sock -X "$1" "http://localhost/v1$2" -d "${3:-}"; }
api() { rest "$1" "/sandboxes$2" "${3:-}"; }
run() { api POST "/$1/exec" "$(jq -nc --arg command "$2" '{$command}')"; }

# expect CLAIM PATTERN COMMAND...
expect() {
  local answer
  answer=$("${@:3}") || true
  if [[ $answer =~ $2 ]]; then echo "ok: $1"; else echo "not so: $1: $answer" >&2 && return 1; fi
}
