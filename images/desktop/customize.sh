#!/bin/sh
# Runs inside the image once its packages are installed.

cat >/usr/local/bin/paddock-desktop <<'SCRIPT'
#!/bin/bash
# A display with a window manager and a terminal, and noVNC on port 6080 once they are there.
rm -f /tmp/.X0-lock /tmp/.X11-unix/X0
Xtigervnc :0 -geometry 1280x800 -depth 24 -SecurityTypes None -AlwaysShared -rfbport -1 \
  -rfbunixpath /dev/shm/desktop.vnc -extension GLX -desktop "$PADDOCK_SANDBOX" 2>/dev/null &
display=$!
until xdotool getmouselocation &>/dev/null; do kill -0 $display && sleep 0.02 || exit; done
openbox --startup 'xterm -fa Monospace -fs 11 -geometry 100x30+20+20' 2>/dev/null &
timeout 20 xdotool search --sync --onlyvisible --class xterm >/dev/null
websockify --web /usr/share/novnc --unix-target /dev/shm/desktop.vnc 127.0.0.1:6080 2>/dev/null &
wait -n
SCRIPT
chmod 755 /usr/local/bin/paddock-desktop

echo '<meta http-equiv="refresh" content="0; url=vnc.html?autoconnect=1&resize=scale&reconnect=1">' >/usr/share/novnc/index.html

# Its own sandbox needs namespaces, which ours does not allow.
# shellcheck disable=SC2016 # Chromium's launcher expands it.
echo 'export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox --test-type --no-first-run"' >/etc/chromium.d/paddock
echo paddock-trust-authorities >>/etc/chromium.d/paddock
