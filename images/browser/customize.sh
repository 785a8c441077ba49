#!/bin/sh
# Runs inside the image once its packages are installed.

# Only its native program is taken, since the package itself asks for a newer Node.
version=0.41.2
digest=/agCKB5rw1EEK8SKWo4zid7a5kOwlclqALC0P3c69buJvKdhrl/dJkKdfLqGGaiNIbWzRdqqT0PxZVkwVEf2fg==
program=agent-browser-linux-$(node -p process.arch)
mkdir /tmp/fetch /usr/share/doc/agent-browser
cd /tmp/fetch || exit
npm pack --silent --cache . "agent-browser@$version"
[ "$(openssl dgst -sha512 -binary ./*.tgz | base64 -w 0)" = "$digest" ]
tar -xf ./*.tgz "package/bin/$program" package/LICENSE
install "package/bin/$program" /usr/local/bin/agent-browser
install -m 644 package/LICENSE /usr/share/doc/agent-browser/copyright
cd / && rm -r /tmp/fetch

cat >/usr/local/bin/paddock-chromium <<'SCRIPT'
#!/bin/sh
# Chromium as agent-browser starts it. Its id tells Paddock when it has ended.
echo $$ >"$AGENT_BROWSER_SOCKET_DIR/chromium.id"
exec chromium-headless-shell --no-sandbox "$@"
SCRIPT
chmod 755 /usr/local/bin/paddock-chromium

cat >/usr/local/bin/chromium-headless-shell <<'SCRIPT'
#!/bin/sh
paddock-trust-authorities
exec /usr/bin/chromium-headless-shell "$@"
SCRIPT
chmod 755 /usr/local/bin/chromium-headless-shell
