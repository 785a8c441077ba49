#!/bin/sh
# Runs on the host once the packages are installed, beside the recipe's files. $1 is the image's root.
set -eu
root=$1

# A sandbox is disposable, so pip may install into the system.
cat >"$root/etc/pip.conf" <<'CONF'
[global]
break-system-packages = true
root-user-action = ignore
CONF

# There is no init to start a package's daemon.
printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d"
chmod 755 "$root/usr/sbin/policy-rc.d"

# Sandboxes leave through this machine's network, so they need the certificate authorities that
# its administrator added, such as a company proxy's.
if [ -d /usr/local/share/ca-certificates ]; then
  cp -RL /usr/local/share/ca-certificates/. "$root/usr/local/share/ca-certificates/"
  chroot "$root" update-ca-certificates
fi

# Copies of a running sandbox must not repeat each other's random numbers.
mkdir "$root/usr/lib/paddock"
for file in provider.c openssl.cnf node.cpp uncached.cjs; do
  cp "$(dirname "$0")/$file" "$root/usr/lib/paddock"
done
chroot "$root" sh -eu <<'SCRIPT'
cd /usr/lib/paddock
gcc -O2 -Wall -Werror -shared -fPIC -s -o provider.so provider.c
dpkg-divert --quiet --local --rename /usr/lib/ssl/openssl.cnf
mv openssl.cnf /usr/lib/ssl
# Without a diversion, so that any other Node that is installed simply takes its place.
g++ -O2 -Wall -Werror -s -o /usr/bin/node node.cpp -lnode
rm provider.c node.cpp
SCRIPT

# Nothing that identifies one machine may be shared by all sandboxes.
rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/hostname" "$root/etc/hosts" "$root/etc/resolv.conf"
