#!/bin/sh
# The steps of a template's build that are not the user's own commands. It runs as root in the
# build's sandbox, whose image may be of any distribution. The first argument names the step.
set -eu

# Those that E2B's SDKs and ready checks run. An image that cannot get them may still be of use.
install_tools() {
  missing=
  for program in bash sudo curl ss pgrep git; do command -v "$program" >/dev/null || missing=yes; done
  [ -n "$missing" ] || return 0
  if command -v apt-get >/dev/null; then
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -qq &&
      apt-get install -qq -y --no-install-recommends bash sudo curl ca-certificates iproute2 procps git
  elif command -v apk >/dev/null; then
    apk add bash sudo curl ca-certificates iproute2 procps git
  elif command -v dnf >/dev/null; then
    dnf install -y bash sudo curl iproute procps-ng git
  elif command -v pacman >/dev/null; then
    pacman -Sy --noconfirm --needed bash sudo curl iproute2 procps-ng git
  else
    false
  fi || echo "The image lacks some of bash, sudo, curl, ss, pgrep and git, and they cannot be installed."
}

# add_user NAME
add_user() {
  name=${1%%:*}
  case $name in *[!0-9]*) ;; *) return 0 ;; esac
  ! id -u -- "$name" >/dev/null 2>&1 || return 0
  if command -v useradd >/dev/null; then
    useradd --create-home --shell /bin/bash -- "$name"
  else
    adduser -D -- "$name"
  fi
  echo "$name ALL=(ALL:ALL) NOPASSWD: ALL" >>/etc/sudoers.d/user
}

# owner_of USER[:GROUP]
owner_of() { case $1 in *:*) echo "$1" ;; *) echo "$1:$(id -g -- "$1" 2>/dev/null || echo "$1")" ;; esac }

# make_folder FOLDER OWNER: only the folders that are new become the owner's.
make_folder() {
  [ ! -d "$1" ] || return 0
  make_folder "$(dirname -- "$1")" "$2"
  [ -d "$1" ] || { mkdir -- "$1" && chown "$2" -- "$1"; }
}

# copy UNPACKED SOURCE DESTINATION USER MODE, as a Dockerfile's COPY. SOURCE has no wildcards.
copy() {
  source=$1/$2 destination=$3 owner=$(owner_of "$4")
  [ -e "$source" ] || [ -L "$source" ] || { echo "no files match $2" >&2 && exit 1; }
  chown -hR "$owner" -- "$source"
  [ -z "$5" ] || [ -L "$source" ] || chmod -R "$5" -- "$source"
  if [ -d "$source" ] && [ ! -L "$source" ]; then
    make_folder "$destination" "$owner"
    find "$source" -mindepth 1 -maxdepth 1 -exec sh -c 'cp -af -- "$@" "$0"' "$destination/" {} +
  else
    case $destination in
      */) make_folder "$destination" "$owner" ;;
      *) make_folder "$(dirname -- "$destination")" "$owner" ;;
    esac
    cp -af -- "$source" "$destination"
  fi
  rm -rf -- "$1"
}

# As copy, where SOURCE is the folder of all that a wildcard has matched.
copy_matches() {
  only=$(cd "$1" && find "./$2" -mindepth 1 -maxdepth 1)
  # One file takes the destination's name, unless that is a folder.
  if [ -f "$1/$only" ]; then copy "$1" "$only" "$3" "$4" "$5"; else copy "$@"; fi
}

step=$1
shift
case $step in
  tools) install_tools ;;
  user) add_user "$1" ;;
  folder) make_folder "$1" "$(owner_of "$2")" ;;
  copy) copy "$@" ;;
  copy-matches) copy_matches "$@" ;;
  # So that the user can add to what the steps have installed globally.
  open) find /usr/local -type d ! -perm 777 -exec chmod 777 {} + || true ;;
esac
