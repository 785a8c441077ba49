#!/bin/sh
# Runs inside the image once its packages are installed.

# The reference CLI for dev containers, in a version that still runs on Debian's Node.
version=0.80.3
digest=PaN2NxSdVdrY77C4aiqXjFyrg8Bj86hMSdRsHnLCwsocPcMUNxOjLz6G7jKUy6K7FIHY38613LNwfBVi1ePpdA==
mkdir -p /tmp/fetch /usr/local/lib/devcontainer
cd /tmp/fetch || exit
npm pack --silent --cache . "@devcontainers/cli@$version"
[ "$(openssl dgst -sha512 -binary ./*.tgz | base64 -w 0)" = "$digest" ]
tar -xf ./*.tgz -C /usr/local/lib/devcontainer --strip-components=1 --no-same-owner
chmod 755 /usr/local/lib/devcontainer/devcontainer.js
ln -s ../lib/devcontainer/devcontainer.js /usr/local/bin/devcontainer
cd / && rm -r /tmp/fetch
