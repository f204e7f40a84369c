# The release gate. Copy this file to .github/workflows/ in ThothII's repository, which must have thothcheck.yaml
# at its top. In place of OWNER/thothcheck@REF, name your copy of thothcheck and its tag or commit.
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
          persist-credentials: false
      # Give each ${VAR} of the profile under env. Add --waivers FILE, --fail-on or --strict to args.
      - uses: OWNER/thothcheck@REF
        with:
          args: --driver docker
