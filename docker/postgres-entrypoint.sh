#!/bin/sh
# Makes a cluster on first use, from POSTGRES_PASSWORD, POSTGRES_USER, POSTGRES_DB, POSTGRES_INITDB_ARGS
# and POSTGRES_HOST_AUTH_METHOD, then runs the server.
set -eu
[ "$1" = postgres ] || exec "$@"
if [ "$(id -u)" = 0 ]; then
	install -d -o postgres -g postgres -m 700 "$PGDATA"
	exec setpriv --reuid postgres --regid postgres --init-groups "$0" "$@"
fi
if [ ! -s "$PGDATA/PG_VERSION" ]; then
	user=${POSTGRES_USER:-postgres}
	database=${POSTGRES_DB:-$user}
	# shellcheck disable=SC2086 # the arguments are words
	echo "${POSTGRES_PASSWORD:?must be set}" | initdb --username "$user" --pwfile /dev/stdin ${POSTGRES_INITDB_ARGS:-}
	echo "host all all all ${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}" >>"$PGDATA/pg_hba.conf"
	echo "listen_addresses = '*'" >>"$PGDATA/postgresql.conf"
	[ "$database" = postgres ] || echo "create database \"$database\"" | postgres --single postgres
fi
exec "$@"
