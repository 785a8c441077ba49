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

# Chromium has its own list of authorities, in each user's home.
list=/usr/local/share/pki/nssdb
mkdir -p $list
certutil -N -d sql:$list --empty-password
find /usr/local/share/ca-certificates -name '*.crt' -exec certutil -A -d sql:$list -t C,, -n {} -i {} \;
chmod -R a+rX $list
cat >/usr/local/bin/paddock-trust-authorities <<'SCRIPT'
#!/bin/sh
[ -e "$HOME/.pki" ] || cp -R /usr/local/share/pki "$HOME/.pki" 2>/dev/null || :
# The guest puts the secret proxy's there.
proxy=/usr/local/share/ca-certificates/paddock-proxy.crt
cmp -s $proxy "$HOME/.pki/proxy.crt" || {
  certutil -A -d "sql:$HOME/.pki/nssdb" -t C,, -n "Paddock $(cksum <$proxy)" -i $proxy &&
    cp $proxy "$HOME/.pki/proxy.crt"
} 2>/dev/null || :
SCRIPT
chmod 755 /usr/local/bin/paddock-trust-authorities
cat >/usr/local/bin/chromium-headless-shell <<'SCRIPT'
#!/bin/sh
paddock-trust-authorities
exec /usr/bin/chromium-headless-shell "$@"
SCRIPT
chmod 755 /usr/local/bin/chromium-headless-shell
