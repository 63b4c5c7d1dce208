#!/bin/sh
# Prints how long a tea steeps, in minutes and seconds.
case "$1" in
  green) seconds=125 ;;
  black) seconds=240 ;;
  oolong) seconds=210 ;;
  *) echo "usage: steep.sh green|black|oolong" >&2; exit 2 ;;
esac
printf '%d:%d\n' $((seconds / 60)) $((seconds % 60))
