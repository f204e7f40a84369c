# The nightly run. Copy this file to .github/workflows/ in ThothII's repository, which must have
# thothcheck.yaml at its top, and set two repository variables:
#   THOTHCHECK_REPOSITORY   where thothcheck's source is, as owner/name
#   THOTHCHECK_REF          the tag or commit of it to use
name: thothcheck nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

concurrency: thothcheck-nightly

permissions:
  contents: read

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 90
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

      # A cache entry cannot be changed, so each night saves a new one and restores the latest.
      - uses: actions/cache/restore@v4
        with:
          path: baseline.json
          key: thothcheck-baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: thothcheck-baseline-
      # Give each ${VAR} of the profile under env.
      - name: Judge the build against the baseline
        run: thothcheck/scripts/nightly.sh
        env:
          TARGET: thothii/thothcheck.yaml
          ARGS: --driver docker
          OUT: report
          BASELINE: baseline.json
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && hashFiles('baseline.json') != '' }}
        with:
          path: baseline.json
          key: thothcheck-baseline-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Show the summary
        if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: thothcheck-report
          path: report
