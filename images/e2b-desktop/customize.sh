#!/bin/sh
# Runs inside the image once its packages are installed.

# Where E2B's SDK looks for noVNC. The SDK ends it by its pid, so the server takes the script's place.
mkdir -p /opt/noVNC/utils
for file in /usr/share/novnc/*; do [ "${file##*/}" = utils ] || ln -s "$file" /opt/noVNC; done
cat >/opt/noVNC/utils/novnc_proxy <<'SCRIPT'
#!/bin/sh
vnc=localhost:5900 listen=6080 web=/opt/noVNC
while [ $# -gt 1 ]; do
  case $1 in
    --vnc) vnc=$2 ;;
    --listen) listen=$2 ;;
    --web) web=$2 ;;
  esac
  shift 2
done
exec websockify --web "$web" "$listen" "$vnc"
SCRIPT
chmod 755 /opt/noVNC/utils/novnc_proxy

# Its own sandbox needs namespaces, which ours does not allow.
# shellcheck disable=SC2016 # Chromium's launcher expands it.
echo 'export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox --test-type --no-first-run"' >/etc/chromium.d/paddock
echo paddock-trust-authorities >>/etc/chromium.d/paddock
# Programs start the browser by this name.
ln -s /usr/bin/chromium /usr/local/bin/google-chrome

sed 's/^\[Desktop Entry]$/&\nNoDisplay=true/' /usr/share/applications/chromium.desktop \
  >/usr/share/applications/google-chrome.desktop
