#!/bin/sh
# Runs the tests under Go's race detector, then the whole gate with thothcheck, its workers and its probes built for it.
# The gate runs on the local driver, unless THOTHCHECK_DRIVER is docker.
set -eu
cd "$(dirname "$0")/.."
export CGO_ENABLED=1
work=$(mktemp -d)
events=
trap '[ -z "$events" ] || kill "$events"; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
chmod 755 "$work"
mkdir -m 777 "$work/races" # Postgres's probe may run as another user.

# shellcheck disable=SC2046 # a list of packages
go test -race $(go list ./... | grep -v '/suites$')

mkdir "$work/bin"
cp -R libexec "$work"
go build -race -buildvcs=false -o "$work/bin/thothcheck" ./cmd/thothcheck
go build -race -buildvcs=false -o "$work/libexec/thothcheck/probe-linux-$(go env GOHOSTARCH)" ./cmd/thothcheck-probe

driver=local
if [ "${THOTHCHECK_DRIVER:-}" = docker ]; then
	driver=docker
	# GORACE does not reach into a container, so there a probe reports a race in the container's log.
	mkfifo "$work/started"
	docker events --filter event=start --filter label=thothcheck.run --format '{{.Actor.ID}}' >"$work/started" &
	events=$!
	xargs -P 0 -I ID docker logs --follow ID <"$work/started" >>"$work/containers.log" 2>&1 &
fi

status=0
GORACE="log_path=$work/races/race" "$work/bin/thothcheck" run --target reference --driver "$driver" --strict --out "$work/out" || status=$?
for race in "$work"/races/*; do
	[ ! -e "$race" ] || { cat "$race" >&2; status=1; }
done
if grep -s -A 60 'WARNING: DATA RACE' "$work/containers.log" >&2; then
	status=1
fi
exit "$status"
