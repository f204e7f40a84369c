#!/bin/sh
# Runs every linter. Usage: lint.sh [go] [js] [python] [typescript] [workflows]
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

# install_linters FOLDER installs the packages of that folder's lock file, and puts Node on PATH.
install_linters() {
	node=$(go run ./internal/platform/deps/cmd/setup find node)
	PATH=${node%/*}:$PATH
	cmp -s "$1/package-lock.json" "$1/node_modules/.installed" || {
		npm ci --prefix "$1" --ignore-scripts --no-audit --no-fund
		cp "$1/package-lock.json" "$1/node_modules/.installed"
		# A module of its own keeps Go's ./... out of it.
		echo 'module ignored' >"$1/node_modules/go.mod"
	}
}

lint_js() {
	install_linters .
	node_modules/.bin/eslint --max-warnings 0 .
	node_modules/.bin/tsc
}

# The errors that 6.2 looks for are edits to a staged copy, so every file in the tree must be clean.
lint_python() {
	need ruff 0.16.9
	need mypy 2.3.0
	find . \( -name node_modules -o -name libexec -o -name dist -o -name .cache -o -path ./fixtures/typescript \) -prune -o -name '*.py' \
		-exec ruff check --no-cache {} + \
		-exec mypy --strict --ignore-missing-imports --cache-dir /dev/null {} +
}

# The app is linted once it is fixed. Its build runs tsc.
lint_typescript() {
	need ruff 0.16.9
	need mypy 2.3.0
	fixture=$PWD/fixtures/typescript app=$PWD/.cache/typescript
	install_linters "$fixture"
	rm -rf "$app"
	"$fixture/materialize" "$app" fixed
	(cd "$app" && "$fixture/node_modules/.bin/eslint" --config "$fixture/eslint.config.js" --max-warnings 0 .)
	(cd "$app/harness" && ruff check --no-cache --no-respect-gitignore --config "$fixture/ruff.toml" tht tests)
	(cd "$app/harness" && mypy --check-untyped-defs --disable-error-code import-untyped --ignore-missing-imports --cache-dir /dev/null tht)
}

lint_workflows() {
	need actionlint
	actionlint examples/github/*.yml
}

[ $# -gt 0 ] || set -- go js python typescript workflows
for part; do "lint_$part"; done
