#!/bin/bash
# Runs cells of bash for paddock-guest, which starts it with a socket as its standard input. A
# request is a line with two words in base64: the cell, and assignments that last as long as that.
# It answers as the Python kernel does.
unset PADDOCK_KERNEL
exec {paddock_socket}<&0 </dev/null
shopt -s expand_aliases
trap 'return 130 2>/dev/null' INT
echo $$ >&"$paddock_socket"

while true; do
  # An interrupt that comes late gives a status above 128.
  # shellcheck disable=SC2034 # The eval uses it.
  read -r -u "$paddock_socket" paddock_cell paddock_assignments || { (($? > 128)) && continue; exit; }
  eval "$(base64 -d <<<"$paddock_assignments")" \
    'source /dev/fd/9 9< <(base64 -d <<<"$paddock_cell")'
  paddock_status=$?
  ((paddock_status == 0)) ||
    printf '+{"kind":"error","name":"ExitStatus","value":"%d","traceback":""}\n' $paddock_status >&"$paddock_socket"
  echo '{}' >&"$paddock_socket"
done
