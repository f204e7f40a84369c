#!/bin/sh
# The nightly run: every check on both storages, repeated, and compared with a baseline.
#
#   TARGET      a profile's path, or reference[:...] (required)
#   ARGS        more arguments for `thothcheck run`, split at spaces, when the script is given none
#   REPEAT      runs of each check (3)
#   OUT         the folder for the reports (out/nightly)
#   BASELINE    the report to compare with, which this script keeps (one per TARGET in out/baselines)
#   THOTHCHECK  the command (this clone's bin/thothcheck)
set -euf

if [ -z "${TARGET:-}" ]; then
  echo "nightly: name the target, as in: make nightly TARGET=../ThothII/thothcheck.yaml" >&2
  exit 2
fi

# expand_home replaces the ~ that make and zsh leave in NAME=~/path.
expand_home() {
  case $1 in
    \~ | \~/*) printf %s "$HOME${1#\~}" ;;
    *) printf %s "$1" ;;
  esac
}
thothcheck=$(expand_home "${THOTHCHECK:-$(dirname "$0")/../bin/thothcheck}")
out=$(expand_home "${OUT:-out/nightly}")
baseline=$(expand_home "${BASELINE:-out/baselines/$(printf %s "$TARGET" | cksum | cut -d ' ' -f 1).json}")

# shellcheck disable=SC2086 # ARGS is a list of words.
[ $# -gt 0 ] || set -- ${ARGS:-}
set -- --target "$TARGET" --storage both --hold-regressions --repeat "${REPEAT:-3}" "$@" --out "$out"
if [ -e "$baseline" ]; then
  set -- --against "$baseline" "$@"
fi
status=0
"$thothcheck" run "$@" || status=$?
case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac

# The report carries forward the result of each check that it did not judge, and the pass of each that it found broken.
mkdir -p "$(dirname "$baseline")"
cp "$out/report.json" "$baseline.new"
mv "$baseline.new" "$baseline"
echo "nightly: this run is now the baseline, $baseline"
exit "$status"
