# The nightly run. Copy this file to .github/workflows/ in ThothII's repository, which must have thothcheck.yaml
# at its top. In place of each OWNER/thothcheck@REF, name your copy of thothcheck and its tag or commit.
name: thothcheck nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

concurrency: thothcheck-nightly

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # A cache entry cannot be changed, so each night saves a new one and restores the latest.
      - uses: actions/cache/restore@v5
        with:
          path: ${{ runner.temp }}/baseline.json
          key: thothcheck-baseline-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: thothcheck-baseline-
      # Give each ${VAR} of the profile under env.
      - uses: OWNER/thothcheck@REF
        with:
          command: nightly
          args: --driver docker --explore 20m --shard ${{ matrix.shard }}/${{ strategy.job-total }} --baseline ${{ runner.temp }}/baseline.json
          artifact: thothcheck-shard-${{ matrix.shard }}

  # This job gives the night's verdict. It fails too when a shard left no report.
  verdict:
    needs: checks
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: thothcheck-shard-*
          path: shards
      - id: merge
        uses: OWNER/thothcheck@REF
        with:
          command: report merge
          args: shards/*

      - id: baseline
        name: Make this night the baseline
        if: ${{ !cancelled() && contains(fromJSON('["0", "1", "3"]'), steps.merge.outputs.exit-code) }}
        env:
          OUT: ${{ steps.merge.outputs.out }}
        run: cp "$OUT/report.json" "$RUNNER_TEMP/baseline.json"
      - uses: actions/cache/save@v5
        if: ${{ !cancelled() && steps.baseline.outcome == 'success' }}
        with:
          path: ${{ runner.temp }}/baseline.json
          key: thothcheck-baseline-${{ github.run_id }}-${{ github.run_attempt }}
