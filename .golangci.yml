version: "2"

run:
  build-tags: [e2e, soak]
  timeout: 10m

linters:
  default: standard
  enable: [depguard, errorlint, misspell, revive, unconvert]
  settings:
    depguard:
      rules:
        # The harness knows a target only through its profile.
        harness:
          list-mode: lax
          files: ["**/suites/**", "**/helpers/**", "**/internal/stack/**", "**/internal/probed/**"]
          deny:
            - pkg: github.com/thothcheck/thothcheck/fixtures
              desc: suites and helpers must know nothing of the reference
            - pkg: github.com/thothcheck/thothcheck/internal/reference
              desc: suites and helpers must know nothing of the reference
        # Imports run one way. Each rule names a layer, and denies it those above. docs/architecture.md has the picture.
        suites:
          list-mode: lax
          files: ["**/suites/**", "**/examples/**", "!**/examples/team/main.go", "!$test"]
          deny:
            - {pkg: "github.com/thothcheck/thothcheck/internal", desc: specs use only what a team's own module can}
            - {pkg: "github.com/thothcheck/thothcheck$", desc: the command is handed its suites}
        below-the-suites:
          list-mode: lax
          files: ["**/internal/**", "**/helpers/**", "!**/internal/dev/**", "!$test"]
          deny:
            - {pkg: "github.com/thothcheck/thothcheck$", desc: nothing imports the command}
            - {pkg: "github.com/thothcheck/thothcheck/suites", desc: "suites are handed in, and never imported"}
            - {pkg: "github.com/thothcheck/thothcheck/fixtures/mutants", desc: the product knows no mutant}
            - {pkg: "github.com/thothcheck/thothcheck/internal/dev", desc: the benchmark and the tests' helpers are no part of the product}
        below-the-app:
          list-mode: lax
          files: ["**/helpers/**", "**/internal/scenario/**", "**/internal/pool/**", "**/internal/stack/**", "**/internal/report/**", "**/internal/verdict/**", "**/internal/catalog/**", "**/internal/binding/**", "**/internal/platform/**", "**/internal/cost/**", "**/internal/probed/**", "!$test"]
          deny:
            - {pkg: "github.com/thothcheck/thothcheck/internal/app", desc: the command's own packages are above this layer}
        verbs:
          list-mode: lax
          files: ["**/helpers/thoth/**", "**/helpers/vary/**", "**/helpers/source/**", "!$test"]
          deny:
            - {pkg: "github.com/thothcheck/thothcheck/helpers/spec", desc: verbs do not judge}
            - {pkg: "github.com/onsi/ginkgo", desc: verbs do not judge}
        below-the-verbs:
          list-mode: lax
          files: ["**/helpers/**", "**/internal/pool/**", "**/internal/stack/**", "**/internal/report/**", "**/internal/verdict/**", "**/internal/catalog/**", "**/internal/binding/**", "!**/helpers/spec/**", "!**/helpers/vary/**", "!**/helpers/thoth/**", "!**/helpers/source/**", "!$test"]
          deny:
            - {pkg: "github.com/thothcheck/thothcheck/helpers/spec", desc: "this layer returns errors, and knows no spec"}
            - {pkg: "github.com/thothcheck/thothcheck/helpers/thoth", desc: "this layer returns errors, and knows no verb"}
            - {pkg: "github.com/thothcheck/thothcheck/helpers/source", desc: "this layer returns errors, and knows no verb"}
        below-the-pool:
          list-mode: lax
          files: ["**/helpers/**", "!**/helpers/thoth/**", "!$test"]
          deny:
            - {pkg: "github.com/thothcheck/thothcheck/internal/pool", desc: only the verbs use the pool}
            - {pkg: "github.com/thothcheck/thothcheck/internal/binding", desc: only the verbs and the pool run steps}
        history:
          list-mode: lax
          files: ["**/helpers/history/**", "!$test"]
          deny:
            - {pkg: "os", desc: rules do no I/O}
            - {pkg: "net", desc: rules do no I/O}
            - {pkg: "context", desc: rules do no I/O}
            - {pkg: "github.com/thothcheck/thothcheck/internal/stack", desc: rules do no I/O}
        platform:
          list-mode: lax
          files: ["**/internal/platform/**", "**/internal/cost/**", "!$test"]
          deny:
            - {pkg: "github.com/thothcheck/thothcheck/helpers", desc: the platform knows nothing of checks}
            - {pkg: "github.com/thothcheck/thothcheck/internal/pool", desc: the platform knows nothing of checks}
            - {pkg: "github.com/thothcheck/thothcheck/internal/binding", desc: the platform knows nothing of checks}
            - {pkg: "github.com/thothcheck/thothcheck/internal/probed", desc: the platform knows nothing of checks}
        probed:
          list-mode: lax
          files: ["**/internal/probed/**", "!$test"]
          allow: ["github.com/thothcheck/thothcheck/helpers/probe"]
          deny:
            - {pkg: "github.com/thothcheck/thothcheck/helpers", desc: the probe shares only its protocol with the harness}
            - {pkg: "github.com/thothcheck/thothcheck/internal/pool", desc: the probe shares only its protocol with the harness}
            - {pkg: "github.com/thothcheck/thothcheck/internal/binding", desc: the probe shares only its protocol with the harness}
        # The reference is a target like any other, and gets no help from the harness.
        reference:
          list-mode: lax
          files: ["**/fixtures/reference/**"]
          deny:
            - pkg: github.com/thothcheck/thothcheck/suites
              desc: the reference must know nothing of the harness
            - pkg: github.com/thothcheck/thothcheck/helpers
              desc: the reference must know nothing of the harness
            - pkg: github.com/thothcheck/thothcheck/internal
              desc: the reference must know nothing of the harness
    revive:
      rules:
        - name: exported
        - name: package-comments
    staticcheck:
      dot-import-whitelist:
        - github.com/onsi/ginkgo/v2
        - github.com/onsi/gomega
        - github.com/thothcheck/thothcheck/helpers/spec
  exclusions:
    presets: [std-error-handling]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
