# shellcheck shell=bash
# Sourced by the other scripts. It leaves them in the project's root.

set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Runs a command as root, keeping the variables that Paddock and its tests read.
as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
    return $? # In a trap, a bare return gives the status from before the trap.
  fi
  command -v sudo >/dev/null || die "this needs root, and sudo is not installed"
  local name kept=()
  for name in CI {A,T}SAN_OPTIONS PADDOCK_BINARY PADDOCK_CACHE PADDOCK_CONFIG PADDOCK_STATE_DIR http_proxy https_proxy no_proxy; do
    [ -z "${!name:-}" ] || kept+=("$name=${!name}")
  done
  sudo env "${kept[@]}" "$@"
}

install_packages() {
  command -v apt-get >/dev/null || die "these scripts need Debian or Ubuntu; elsewhere, install: $*"
  local package missing=()
  for package in "$@"; do
    [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
      missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  say "Installing ${missing[*]}"
  # One broken source of the user's must not stop us.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null </dev/null
}

# Puts a server's package in build/tools, since installing it would also start the server.
unpack_package() {
  [ ! -d "build/tools/$1" ] || return 0
  say "Fetching $1"
  rm -rf build/tools/draft
  mkdir -p build/tools/draft
  (
    cd build/tools/draft
    apt-get download -qq "$1" 2>/dev/null || { as_root apt-get update -qq; apt-get download -qq "$1"; }
    dpkg-deb --extract ./*.deb "../$1"
  )
}

# Those of the project's root, or of the folder that is given.
install_node_modules() {
  local folder=${1:-.}
  command -v node >/dev/null || install_packages nodejs
  command -v npm >/dev/null || install_packages npm
  if ! cmp -s "$folder/package-lock.json" "$folder/node_modules/.installed-lock"; then
    say "Installing the test clients"
    (cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error)
    cp "$folder/package-lock.json" "$folder/node_modules/.installed-lock"
  fi
}

# E2B's SDKs need a newer Node than Debian has.
install_e2b_clients() {
  install_node_modules tests/e2b
  # shellcheck disable=SC2034 # It is for the caller.
  e2b_node=$PWD/tests/e2b/node_modules/node-linux-$(node -p process.arch)/bin/node
}

# One compiler for each CPU, if each can have 1.5 GB.
build_jobs() {
  awk -v cpus="$(nproc)" '/^MemTotal/ { fit = int($2 / 1500000); print (fit < 1 ? 1 : fit < cpus ? fit : cpus) }' /proc/meminfo
}

configure() {
  say "Building ($1)"
  cmake --preset "$@" -DCMAKE_COMPILE_WARNING_AS_ERROR="${CI:-OFF}" --log-level=WARNING >/dev/null
}

# Turns Ninja's status lines into one for every tenth of the work, with the time that is left.
show_progress() {
  local line finished total shown=0 began=$SECONDS
  while IFS= read -r line; do
    if [[ ! $line =~ ^\[([0-9]+)/([0-9]+)\] ]]; then
      [[ $line == "ninja: no work"* ]] || printf '%s\n' "$line"
      continue
    fi
    finished=${BASH_REMATCH[1]} total=${BASH_REMATCH[2]}
    if ((finished < total && 10 * finished / total > shown && SECONDS - began >= 10)); then
      shown=$((10 * finished / total))
      say "${shown}0% built, about $((((SECONDS - began) * (total - finished) / finished + 59) / 60)) min left"
    fi
  done
}

# build_targets PRESET [OPTIONS OF cmake --build]
build_targets() {
  NINJA_STATUS='[%f/%t] ' cmake --build --preset "$@" --parallel "$(build_jobs)" | show_progress
}

# build PRESET [CMAKE OPTIONS]
build() {
  configure "$@"
  build_targets "$1"
}

# A built-in image, with those below it.
build_image() { as_root env -u PADDOCK_URL PADDOCK_STATE_DIR=/ build/bin/paddock image build "$1"; }

build_test_images() {
  local name
  for name in desktop docker e2b-base e2b-code-interpreter e2b-desktop; do build_image "$name"; done
}

# Programs that tests put into sandboxes and container images, from the release of the base image.
archive_test_programs() {
  local name
  for name in postgresql:postgresql-17 java:openjdk-21-jre-headless; do
    [ ! -e "build/tools/${name%:*}.tar" ] || continue
    say "Fetching ${name#*:}"
    mkdir -p build/tools
    as_root unshare --mount mmdebstrap --quiet --variant=extract --include="${name#*:}" \
      --keyring=/usr/share/keyrings/debian-archive-keyring.gpg trixie - |
      bsdtar -cf build/tools/draft.tar --include={'./usr/*','./etc/java*'} \
        --exclude={'*LLVM*','*libz3*','*perl*',bitcode,doc,locale,man} @-
    mv build/tools/draft.tar "build/tools/${name%:*}.tar"
  done
}
