#!/bin/sh
# Builds dist/thothcheck-OS-ARCH.tar.gz for each platform. Each holds the Linux probes and references of ARCHES.
# PLATFORMS, ARCHES and DIST override the defaults.
set -eu
cd "$(dirname "$0")/.."
dist=${DIST:-dist}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist" "$work/tree"
cp -R LICENSE docs examples "$work/tree"
cp README.md CHANGELOG.md "$work/tree"

for platform in ${PLATFORMS:-linux-amd64 linux-arm64 darwin-amd64 darwin-arm64}; do
	name=thothcheck-$platform
	GOOS=${platform%-*} GOARCH=${platform#*-} scripts/build.sh "$work/tree" "${ARCHES:-amd64 arm64}"
	mv "$work/tree" "$work/$name"
	tar -czf "$dist/$name.tar.gz" -C "$work" "$name"
	mv "$work/$name" "$work/tree"
	echo "$dist/$name.tar.gz"
done
