# The release gate. Copy this file to .github/workflows/ in ThothII's repository, which must have
# thothcheck.yaml at its top, and set two repository variables:
#   THOTHCHECK_REPOSITORY   where thothcheck's source is, as owner/name
#   THOTHCHECK_REF          the tag or commit of it to use
name: thothcheck gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          path: thothii
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.THOTHCHECK_REPOSITORY }}
          ref: ${{ vars.THOTHCHECK_REF }}
          path: thothcheck
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: thothcheck/go.mod
          cache-dependency-path: thothcheck/go.sum
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install thothcheck and its tools
        run: |
          pipx install ruff
          make -C thothcheck build
          thothcheck/bin/thothcheck deps

      # Give each ${VAR} of the profile under env. Add --waivers FILE, --fail-on or --strict here.
      - name: Judge the build
        working-directory: thothii
        run: ../thothcheck/bin/thothcheck run --driver docker --out ../report

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: thothcheck-report
          path: report
