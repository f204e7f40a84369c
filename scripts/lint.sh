#!/bin/sh
# Runs every linter. Usage: lint.sh [go] [js] [python] [workflows]
set -eu
cd "$(dirname "$0")/.."
. scripts/tools.sh
export CGO_ENABLED=0

lint_go() {
	unformatted=$(go list -tags e2e -f '{{.Dir}}' ./... | while read -r dir; do gofmt -l "$dir"/*.go; done; gofmt -l examples)
	[ -z "$unformatted" ] || { printf 'gofmt would change:\n%s\n' "$unformatted" >&2; exit 1; }
	go vet ./...
	go vet -tags e2e,soak ./e2e/...
	need golangci-lint 2.12.2
	# A cached result names the checkout that it came from, so one cache for all would report another's files.
	export GOLANGCI_LINT_CACHE="$PWD/.cache/golangci-lint"
	golangci-lint run
	# The example is a module of its own, with no sums. A workspace lends it the checkout's.
	workspace=$(mktemp -d)
	trap 'rm -rf "$workspace"' EXIT
	GOWORK=$workspace/go.work go work init "$PWD" "$PWD/examples/team"
	GOWORK=$workspace/go.work go vet ./examples/team/...
	GOWORK=$workspace/go.work golangci-lint run ./examples/team/...
}

lint_js() {
	node=$(go run ./internal/platform/deps/cmd/setup find node)
	PATH=${node%/*}:$PATH
	cmp -s package-lock.json node_modules/.installed || {
		npm ci --ignore-scripts --no-audit --no-fund
		cp package-lock.json node_modules/.installed
		# A module of its own keeps Go's ./... out of it.
		echo 'module ignored' >node_modules/go.mod
	}
	node_modules/.bin/eslint --max-warnings 0 .
	node_modules/.bin/tsc
}

# The errors that 6.2 looks for are edits to a staged copy, so every file in the tree must be clean.
lint_python() {
	need ruff 0.16.9
	need mypy 2.3.0
	find . \( -name node_modules -o -name libexec -o -name dist \) -prune -o -name '*.py' \
		-exec ruff check --no-cache {} + \
		-exec mypy --strict --ignore-missing-imports --cache-dir /dev/null {} +
}

lint_workflows() {
	need actionlint
	actionlint examples/github/*.yml
}

[ $# -gt 0 ] || set -- go js python workflows
for part; do "lint_$part"; done
