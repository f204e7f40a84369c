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
thothcheck=${THOTHCHECK:-$(dirname "$0")/../bin/thothcheck}
out=${OUT:-out/nightly}
baseline=${BASELINE:-out/baselines/$(printf %s "$TARGET" | cksum | cut -d ' ' -f 1).json}

# shellcheck disable=SC2086 # ARGS is a list of words.
[ $# -gt 0 ] || set -- ${ARGS:-}
set -- --target "$TARGET" --storage both --repeat "${REPEAT:-3}" "$@" --out "$out"
if [ -e "$baseline" ]; then
  set -- --against "$baseline" "$@"
fi
status=0
"$thothcheck" run "$@" || status=$?
case $status in 0 | 1 | 3) ;; *) exit "$status" ;; esac

# A baseline that forgot a pass would let that check's regression go quiet the next night.
if ! grep -q '^  "complete": true' "$out/report.json"; then
  echo "nightly: not every check ran, so this run does not become the baseline"
elif [ -e "$baseline" ] && ! "$thothcheck" report diff "$baseline" "$out" >/dev/null; then
  echo "nightly: a check that passed in $baseline does not pass now, so that baseline stays"
else
  mkdir -p "$(dirname "$baseline")"
  cp "$out/report.json" "$baseline.new"
  mv "$baseline.new" "$baseline"
  echo "nightly: this run is now the baseline, $baseline"
fi
exit "$status"
