#!/bin/sh
# Builds the installed layout: OUT/bin/thothcheck for GOOS and GOARCH, and OUT/libexec/thothcheck with the
# Linux probes and reference for each of ARCHES. What has not changed is not touched, so runs in progress go on.
# Usage: build.sh OUT ARCHES
set -eu
out=$1 arches=$2
libexec=$out/libexec/thothcheck
export CGO_ENABLED=0

# mirror FROM TO makes TO a copy of FROM, but for Go source and the folder bin.
mirror() {
	mkdir -p "$2"
	files() { (cd "$1" && find . \( -name node_modules -o -name __pycache__ -o -name .ruff_cache -o -path ./bin \) -prune -o -type f ! -name '*.go' -print); }
	files "$2" | while read -r file; do
		[ -e "$1/$file" ] || rm "$2/$file"
	done
	files "$1" | while read -r file; do
		cmp -s "$1/$file" "$2/$file" || { mkdir -p "$2/${file%/*}" && cp -p "$1/$file" "$2/$file"; }
	done
}
mirror fixtures/reference "$libexec/reference"
mirror fixtures/mutants/defects "$libexec/defects"
mirror docker "$libexec/docker"

# Without the commit in them, these stay the same from one commit to the next.
for arch in $arches; do
	GOOS=linux GOARCH=$arch go build -buildvcs=false -ldflags='-s -w' -o "$libexec/probe-linux-$arch" ./cmd/thothcheck-probe
	GOOS=linux GOARCH=$arch go build -buildvcs=false -ldflags='-s -w' -o "$libexec/reference/bin/linux-$arch/" ./fixtures/reference/cmd/...
done
version=${VERSION:-$(git describe --always --tags --dirty 2>/dev/null || echo unknown)}
go build -buildvcs=false -ldflags="-s -w -X github.com/thothcheck/thothcheck.version=$version" -o "$out/bin/thothcheck" ./cmd/thothcheck
