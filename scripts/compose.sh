#!/bin/sh
# Runs Compose on docker-compose.yml with this machine's base images.
# Usage: compose.sh up | prove | ARGUMENTS FOR COMPOSE
set -eu
cd "$(dirname "$0")/.."
. scripts/tools.sh

if docker compose version >/dev/null 2>&1; then
	compose() { docker compose "$@"; }
else
	need docker-compose
	compose() { docker-compose "$@"; }
fi

up() {
	images=$(go run ./internal/platform/deps/cmd/setup compose-env)
	# shellcheck disable=SC2086,SC2163 # two NAME=VALUE words
	export $images
	if [ -n "${BACKEND_IMAGE:-}" ]; then
		compose up --no-build --detach --wait
		return
	fi
	# Compose would build with BuildKit, which an older engine lacks.
	DOCKER_BUILDKIT=0 docker build --quiet --build-arg NODE_IMAGE --tag thothcheck-compose-reference libexec/thothcheck/reference
	compose up --no-build --detach --wait
	compose exec -T backend tht db migrate --json
}

# prove brings the stack up, and reads a session back through the backend and from Postgres.
prove() {
	export COMPOSE_PROJECT_NAME=thothcheck-compose-proof BACKEND_PORT=0
	trap 'compose down --volumes' EXIT
	up
	compose exec -T backend tht session create --question compose-proof --json
	curl --fail --silent --show-error --noproxy '*' "http://$(compose port backend 8080)/sessions" | grep compose-proof
	compose exec -T postgres pg_dump --username thoth | grep -c compose-proof
}

case $* in
up | prove) "$1" ;;
*) compose "$@" ;;
esac
