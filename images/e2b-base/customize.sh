#!/bin/sh
# Gives an image the user that programs for E2B expect. It runs inside the image, as root. A
# template's build runs it too, on an image of any distribution.
if ! grep -q '^user:' /etc/passwd; then
  number=1000
  while grep -qs "^[^:]*:[^:]*:$number:" /etc/passwd /etc/group; do number=$((number + 1)); done
  grep -qs '^user:' /etc/group || echo "user:x:$number:" >>/etc/group
  echo "user:x:$number:$(grep '^user:' /etc/group | cut -d: -f3)::/home/user:/bin/bash" >>/etc/passwd
  [ ! -e /etc/shadow ] || echo 'user:*:20000:0:99999:7:::' >>/etc/shadow
  mkdir -p /home/user
  [ ! -d /etc/skel ] || cp -R /etc/skel/. /home/user
  chown -R user:user /home/user
fi
mkdir -p /etc/sudoers.d /code /usr/local
echo 'user ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
chmod 440 /etc/sudoers.d/user

# So that pip and npm install globally for that user too.
find /code /usr/local -type d -exec chmod 777 {} +
