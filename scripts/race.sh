#!/bin/sh
# Runs the tests under Go's race detector, then the whole gate with thothcheck, its workers and its probes built for it.
set -eu
cd "$(dirname "$0")/.."
export CGO_ENABLED=1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
mkdir -m 777 "$work/races" # Postgres's probe may run as another user.

# shellcheck disable=SC2046 # a list of packages
go test -race $(go list ./... | grep -v '/suites$')

mkdir "$work/bin"
cp -R libexec "$work"
go build -race -buildvcs=false -o "$work/bin/thothcheck" ./cmd/thothcheck
go build -race -buildvcs=false -o "$work/libexec/thothcheck/probe-linux-$(go env GOHOSTARCH)" ./cmd/thothcheck-probe
status=0
GORACE="log_path=$work/races/race" "$work/bin/thothcheck" run --target reference --driver local --strict --out "$work/out" || status=$?
for race in "$work"/races/*; do
	[ ! -e "$race" ] || { cat "$race" >&2; status=1; }
done
exit "$status"
