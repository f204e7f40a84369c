PREFIX ?= /usr/local
# zsh leaves the tilde in PREFIX=~/.local alone.
prefix = $(if $(filter ~ ~/%,$(firstword $(PREFIX))),$(HOME)$(patsubst ~%,%,$(PREFIX)),$(PREFIX))
# The Linux architectures that get a probe and a reference. An image of another one needs its own.
ARCHES ?= $(shell go env GOHOSTARCH)
NEWEST_PI ?= 1.11.0
SETUP = go run ./internal/platform/deps/cmd/setup

export CGO_ENABLED = 0

.PHONY: build deps images gate nightly unit test specs e2e lint matrix selftest bench soak race compose-up compose-down install dist clean need-target
.NOTPARALLEL:

build:
	@scripts/build.sh . "$(ARCHES)"

deps: build
	@bin/thothcheck deps

images: build
	@$(SETUP) images

need-target:
	@test -n "$(TARGET)" || { echo "Name a target: TARGET=reference, or TARGET=path/to/thothcheck.yaml" >&2; exit 2; }

# A tool that is missing leaves only the checks that need it inconclusive, so the run goes on and says which.
TRY_DEPS = @bin/thothcheck deps || { status=$$?; test $$status = 3 || exit $$status; echo "Going on without that." >&2; }

gate: need-target build
	$(TRY_DEPS)
	bin/thothcheck run --target "$(TARGET)" $(ARGS)

nightly: need-target build
	$(TRY_DEPS)
	$(or $(THOTHCHECK),bin/thothcheck) nightly --target "$(TARGET)" $(if $(REPEAT),--repeat "$(REPEAT)") $(if $(BASELINE),--baseline "$(BASELINE)") \
		$(ARGS) $(if $(OUT),--out "$(OUT)")

unit: deps
	go test -skip '^TestSuites$$' ./...

test: unit
	go test -tags e2e -count=1 -run BothBuilds ./e2e

specs: deps
	go tool ginkgo --procs=3 $(ARGS) ./suites

# The drivers' own tests run again here, because under `make test` they use only the local one.
e2e: deps
	go test -p 1 -tags e2e -count=1 -timeout 45m -skip BothBuilds $(ARGS) ./e2e/... ./internal/stack

lint: deps
	scripts/lint.sh

matrix: deps
	go run ./fixtures/mutants/cmd/matrix $(if $(filter 1,$(FULL)),--full) $(ARGS)

selftest: deps
	go run ./fixtures/mutants/cmd/matrix --full
	go run ./fixtures/mutants/cmd/matrix --habits --out habits.json
	THOTHCHECK_ALL_BINDINGS=1 go test -tags e2e -count=1 -timeout 90m -run 'BrokenBindings|FixFromABareProfile|SecondDialect|AsAudited' ./e2e
	go run ./internal/dev/explorebench
	REFERENCE_REAL_TIMEOUTS=1 bin/thothcheck run --target reference --strict
	THOTHCHECK_PI_VERSION=$(NEWEST_PI) bin/thothcheck deps
	THOTHCHECK_PI_VERSION=$(NEWEST_PI) bin/thothcheck run --target reference --strict

bench: deps
	go run ./internal/dev/bench $(ARGS)

soak: deps
	go test -tags e2e,soak -count=1 -timeout 0 -v -run Soak $(ARGS) ./e2e

race: deps
	scripts/race.sh

compose-up: deps
	scripts/compose.sh up

compose-down:
	scripts/compose.sh down --volumes

install: build
	mkdir -p "$(DESTDIR)$(prefix)/bin" "$(DESTDIR)$(prefix)/libexec"
	rm -rf "$(DESTDIR)$(prefix)/libexec/thothcheck"
	cp -R libexec/thothcheck "$(DESTDIR)$(prefix)/libexec/"
	install -m 755 bin/thothcheck "$(DESTDIR)$(prefix)/bin/"

dist:
	GOFLAGS="$(GOFLAGS) -trimpath" scripts/dist.sh

# Reports, baselines and saved scenarios stay: no build can make them again.
clean:
	rm -rf bin libexec dist matrix.json habits.json node_modules .cache
