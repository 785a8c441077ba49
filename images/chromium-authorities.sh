#!/bin/sh
# Runs with the script of each image that brings Chromium. It needs libnss3-tools.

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
