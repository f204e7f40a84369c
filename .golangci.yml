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
          files: ["**/suites/**", "**/helpers/**", "**/internal/probed/**"]
          deny:
            - pkg: github.com/thothcheck/thothcheck/fixtures
              desc: suites and helpers must know nothing of the reference
            - pkg: github.com/thothcheck/thothcheck/internal/app/reference
              desc: suites and helpers must know nothing of the reference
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
