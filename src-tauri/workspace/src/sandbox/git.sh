#!/bin/sh
# Runs git on a copy of the index in which the files that the sandbox hides are marked as none of its business. What git
# changes there is taken back into the real index without the marks, so the user's own git never sees them.
here=${0%/bin/git}
git=$(readlink "$here/git")

# Asks about the repository that the options before the subcommand lead to.
locate() (
  while :; do
    case $1 in
      -C) cd "$2" && shift 2 || exit ;;
      -c) shift 2 ;;
      init | clone | --git-dir*) exit ;;
      -*) shift ;;
      *) break ;;
    esac
  done
  [ "$("$git" rev-parse --show-toplevel)" -ef "$here/root/" ] && "$git" rev-parse --absolute-git-dir
)
mark() { GIT_INDEX_FILE=$work/index "$git" -C "$here/root" update-index "$1" -z --stdin <"$here/hidden"; }

index=$(locate "$@" 2>/dev/null)/index
[ "$index" != /index ] && [ -z "$GIT_INDEX_FILE" ] && work=$(mktemp -d) || exec "$git" "$@"
trap 'chmod u+w "$work"; rm -rf "$work"' EXIT
cp -p "$index" "$work/index" && mark --skip-worktree && cp "$work/index" "$work/before" || exit
[ -w "$index" ] || chmod a-w "$work"
# Such a worktree would otherwise write its files into this index.
case " $* " in *" worktree "* | *" submodule "*) "$git" "$@"; exit ;; esac

GIT_INDEX_FILE=$work/index "$git" "$@"
status=$?
if ! cmp -s "$work/index" "$work/before"; then
  mark --no-skip-worktree 2>/dev/null
  (set -C && cat "$work/index" >"$index.lock") && touch -r "$work/index" "$index.lock" && mv "$index.lock" "$index" || exit
fi
exit $status
