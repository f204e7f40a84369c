#!/bin/sh
# Tests the docker driver on Debian 13's engine, with BuildKit, the containerd store and a private registry.
# That engine runs in namespaces of its own, whose network is loopback alone, so the machine's engine is not disturbed.
# Needs root on Debian, `make build`, and the stand-in images in the machine's engine (`make images`).
set -eu
cd "$(dirname "$0")/.."
export CGO_ENABLED=0 THOTHCHECK_NO_PULL=1 TESTCONTAINERS_HOST_OVERRIDE=127.0.0.1 TESTCONTAINERS_RYUK_DISABLED=true
suite=trixie registry=127.0.0.1:5000

work=$(mktemp -d)
root=$work/root cgroup=thothcheck-$$ engine=
finish() {
	status=$?
	if [ -n "$engine" ]; then
		[ "$status" = 0 ] || tail -n 20 "$work/engine.log" >&2
		# Every process of the engine, and every mount, ends with the first process of its namespaces.
		kill -KILL "$engine" 2>/dev/null || true
		wait "$engine" 2>/dev/null || true
		for _ in $(seq 30); do
			find /sys/fs/cgroup -depth -type d \( -name "$cgroup" -o -path "*/$cgroup/*" \) -delete 2>/dev/null && break
			sleep 1
		done
	fi
	rm -rf --one-file-system "$work"
	exit "$status"
}
trap finish EXIT
trap 'exit 130' INT TERM

began=$(date +%s)
say() { printf -- '-- [%ss] %s\n' "$(($(date +%s) - began))" "$*"; }

say "making a Debian $suite file system"
archive() {
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $(. /etc/os-release && echo "$VERSION_CODENAME")" 'Identifier: Packages' | head -n 1
}
[ -n "$(archive)" ] || apt-get update --quiet || true
command -v mmdebstrap >/dev/null || DEBIAN_FRONTEND=noninteractive apt-get install --quiet --yes --no-install-recommends mmdebstrap
mmdebstrap --variant=essential --include=docker.io,docker-cli,docker-buildx,docker-registry,apache2-utils,iptables,iproute2,mount \
	--dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
	"$suite" "$root" "deb $(archive) $suite main" >"$work/mmdebstrap.log" 2>&1 || { tail -n 20 "$work/mmdebstrap.log" >&2; exit 1; }

say "starting the engine and the registry"
password=$(od -An -N12 -tx1 /dev/urandom | tr -d ' ')
chroot "$root" htpasswd -Bbn tester "$password" >"$root/htpasswd"
cat >"$root/registry.yml" <<END
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: /registry}}
http: {addr: "$registry"}
auth: {htpasswd: {realm: test, path: /htpasswd}}
END
echo '{"features": {"containerd-snapshotter": true}}' >"$root/daemon.json"
# shellcheck disable=SC2016 # the inner shell expands these
unshare --mount --net --pid --fork --kill-child sh -euc '
	mount --bind "$1" "$1" && cd "$1"
	mount -t proc proc proc && mount --rbind /sys sys && mount --rbind /dev dev
	mkdir old && pivot_root . old && hash -r && umount --lazy /old
	export PATH=/usr/sbin:/usr/bin
	ip link set lo up
	docker-registry serve /registry.yml &
	dockerd --config-file /daemon.json --cgroup-parent "/$2"
' sh "$root" "$cgroup" >"$work/engine.log" 2>&1 &
engine=$!

# The newer docker command and its plugin run here with their own C library.
mkdir -p "$work/bin" "$work/config/cli-plugins"
libraries=$(echo "$root"/usr/lib/*-linux-gnu)
borrow() {
	printf '#!/bin/sh\nexec "%s" --library-path "%s" "%s" "$@"\n' "$(echo "$libraries"/ld-linux-*)" "$libraries" "$root$1" >"$2"
	chmod +x "$2"
}
borrow /usr/bin/docker "$work/bin/docker"
borrow /usr/libexec/docker/cli-plugins/docker-buildx "$work/config/cli-plugins/docker-buildx"
# The engine is named by a context alone, as Colima's is.
newer() {
	nsenter --target "$engine" --net env -u DOCKER_HOST -u DOCKER_CONTEXT -u DOCKER_BUILDKIT PATH="$work/bin:$PATH" DOCKER_CONFIG="$work/config" "$@"
}
go test -c -tags e2e -o "$work/e2e.test" ./e2e
newer docker context create newer --docker "host=unix://$root/run/docker.sock" >/dev/null
newer docker context use newer >/dev/null
for _ in $(seq 60); do
	newer docker info >/dev/null 2>&1 && break
	sleep 1
done
newer docker info --format 'Docker {{.ServerVersion}} {{.DriverStatus}}' | grep io.containerd.snapshotter
newer docker buildx version

say "copying the stand-in images"
docker save thothcheck-stand-in-node:22 thothcheck-stand-in-postgres:15 | newer docker load --quiet

say "testing builds and pulls"
(cd e2e && newer env THOTHCHECK_DRIVER=docker THOTHCHECK_TEST_REGISTRY="tester:$password@$registry" \
	"$work/e2e.test" -test.v -test.timeout 10m -test.run '^TestEngine') >"$work/tests.log" || { cat "$work/tests.log"; exit 1; }
grep -e '^ *--- ' "$work/tests.log"
if grep -q -e '--- SKIP' "$work/tests.log"; then
	echo "No test may be skipped on this engine." >&2
	exit 1
fi

say "judging the reference"
newer bin/thothcheck run --target reference --driver docker --storage postgres --out "$work/report" 4.5 G2
say passed
