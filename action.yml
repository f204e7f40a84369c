name: thothcheck
description: Judge a build of ThothII against the findings of its audit. The step fails unless the verdict is accept.

inputs:
  command:
    description: run, nightly, prove, explore or report merge.
    default: run
  args:
    description: More arguments, such as --waivers waivers.yaml. They are split at spaces, and patterns are expanded.
    default: ""
  working-directory:
    description: The folder that holds thothcheck.yaml.
    default: .
  artifact:
    description: The name under which the reports are uploaded. Each job of a matrix needs its own. Empty uploads nothing.
    default: thothcheck-report

outputs:
  out:
    description: The folder of the reports, which is outside the checkout.
    value: ${{ steps.judge.outputs.out }}
  exit-code:
    description: The command's exit code.
    value: ${{ steps.judge.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: before
      shell: bash
      run: echo "toolchain=${GOTOOLCHAIN:-}" >>"$GITHUB_OUTPUT"
    # The runner has fetched this action's source already, so a private repository needs no token.
    - uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false # Its key can only be made from files in the workspace.
    - uses: actions/setup-node@v5
      with:
        node-version: 22
        package-manager-cache: false
    - id: build
      shell: bash
      run: VERSION="${GITHUB_ACTION_PATH##*/}" make -C "$GITHUB_ACTION_PATH" build
    # setup-go sets this for the rest of the job. Go takes an empty value for none.
    - if: ${{ always() }}
      shell: bash
      env:
        TOOLCHAIN: ${{ steps.before.outputs.toolchain }}
      run: echo "GOTOOLCHAIN=$TOOLCHAIN" >>"$GITHUB_ENV"
    # 6.2 uses this ruff only when the target has none of its own.
    - if: ${{ inputs.command != 'report merge' }}
      shell: bash
      run: command -v ruff || pipx install ruff==0.16.9 || echo "Going on without ruff."

    - id: judge
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        THOTHCHECK_COMMAND: ${{ inputs.command }}
        THOTHCHECK_ARGS: ${{ inputs.args }}
      run: |
        out=$(mktemp -d "$RUNNER_TEMP/thothcheck-XXXXXX")
        echo "out=$out" >>"$GITHUB_OUTPUT"
        # Only the built-in reference needs Pi on the runner.
        case " $THOTHCHECK_ARGS" in *--target[\ =]reference*) "$GITHUB_ACTION_PATH/bin/thothcheck" deps || true ;; esac
        status=0
        "$GITHUB_ACTION_PATH/bin/thothcheck" $THOTHCHECK_COMMAND $THOTHCHECK_ARGS --out "$out" || status=$?
        echo "exit-code=$status" >>"$GITHUB_OUTPUT"
        for summary in "$out/summary.md" "$out/exploration/summary.md"; do
          [ ! -e "$summary" ] || cat "$summary" >>"$GITHUB_STEP_SUMMARY"
        done
        exit "$status"

    - if: ${{ !cancelled() && inputs.artifact != '' && steps.judge.outputs.out != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.judge.outputs.out }}
        overwrite: true
