# The release gate for an app with no Dockerfile, on the local driver. Copy this file to .github/workflows/ in ThothII's
# repository, which must have thothcheck.yaml at its top. In place of OWNER/thothcheck@REF, name your copy of thothcheck.
name: thothcheck gate

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  gate:
    # This image has PostgreSQL and Chrome.
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # The action runs the target with Node 22, so install its packages with the same.
      - uses: actions/setup-node@v5
        with:
          node-version: 22

      # A stack has no network. Put here whatever installs and builds your app, and its own Pi.
      - name: Install and build the app
        run: |
          for part in backend frontend; do
            npm ci --prefix "$part"
            npm run build --prefix "$part"
          done
          python3 -m venv harness/.venv
          harness/.venv/bin/pip install --editable harness
          npm install --global --ignore-scripts @earendil-works/pi-coding-agent@0.80.10

      # Ubuntu's AppArmor denies the namespaces that isolate the target.
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      # Give each ${VAR} of the profile under env.
      - uses: OWNER/thothcheck@REF
        with:
          args: --driver local
