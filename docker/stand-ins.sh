#!/bin/sh
# Builds stand-ins for the public node and postgres images from Debian's packages, for machines with no registry.
# Usage: stand-ins.sh NODE_EXECUTABLE NODE_TAG POSTGRES_TAG
set -eu
node=$(readlink -f "$1") node_tag=$2 postgres_tag=$3
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

# This machine's own source of Debian's main archive.
suite=$(. /etc/os-release && echo "$VERSION_CODENAME")
archive() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $suite" 'Identifier: Packages' | head -n 1
}
[ -n "$(archive)" ] || apt-get update || true
[ -n "$(archive)" ] || { echo "apt lists no source of Debian $suite: the stand-ins need a Debian machine" >&2; exit 1; }

# One file system serves both images, since making it is most of the work.
mmdebstrap --variant=essential \
	--include=postgresql,procps,libstdc++6,python3,python3-psycopg,python3-yaml \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	--customize-hook='rm -rf "$1"/var/lib/postgresql/*/main "$1"/etc/ssl/private/*' \
	"$suite" "$work/debian.tar" "deb $(archive) $suite main"
debian=$(docker import "$work/debian.tar")
rm "$work/debian.tar"

# Node is this machine's, with the libraries that it brought along and the npm beside it.
prefix=$(dirname "$(dirname "$node")")
mkdir -p "$work/local/bin" "$work/local/lib/node_modules"
cp "$node" "$work/local/bin/node"
ldd "$node" | while read -r name _ path _; do
	case $prefix:$path in /usr:*) ;; *:"$prefix"/*) cp -L "$path" "$work/local/lib/$name" ;; esac
done
npm=$(readlink -f "$(PATH="$prefix/bin:$PATH" && command -v npm)")
cp -RL "$(dirname "$(dirname "$npm")")" "$work/local/lib/node_modules/npm"
ln -s ../lib/node_modules/npm/bin/npm-cli.js "$work/local/bin/npm"

cp "$here"/*.Dockerfile "$here/postgres-entrypoint.sh" "$work"
export DOCKER_BUILDKIT=0 # BuildKit would look for the imported image in a registry
docker build --quiet --network none --build-arg "DEBIAN=$debian" --file "$work/node.Dockerfile" --tag "$node_tag" "$work"
rm -rf "$work/local"
docker build --quiet --network none --build-arg "DEBIAN=$debian" --file "$work/postgres.Dockerfile" --tag "$postgres_tag" "$work"
