#!/bin/sh
failed=0
check() {
  got=$(sh steep.sh "$1")
  if [ "$got" = "$2" ]; then echo "ok    $1 $got"; else echo "FAIL  $1: $got, not $2"; failed=1; fi
}
check green 2:05
check black 4:00
check oolong 3:30
exit $failed
