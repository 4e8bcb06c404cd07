name: Moothall gate
description: Puts a risky pull request to an expert vote, and fails unless it is approved. It runs none of the change's code.

inputs:
  models:
    description: The panel, with commas between the models. Give their keys in the step's env.
    default: ""
  config:
    description: The text of a user's config.toml, for models, spares, endpoints and prices.
    default: ""
  arguments:
    description: More flags for `moothall gate`, one word on each line, such as --max-cost=2.
    default: ""
  record-key:
    description: >-
      A secret of 32 or more random characters. It encrypts and authenticates the record, which is stored in a comment
      on the pull request so that a rerun returns the same verdict. The job needs `pull-requests: write`.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.15"
        update-environment: false

    # -I, or a file in the checkout could stand in for venv or pip.
    - name: Install Moothall
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/moothall-venv"
        "$RUNNER_TEMP/moothall-venv/bin/python" -I -m pip install --quiet \
          --constraint "$GITHUB_ACTION_PATH/requirements.txt" "$GITHUB_ACTION_PATH"

    # The record holds this pull request's earlier verdicts, so that running the job again rerolls none.
    - name: Restore the record
      shell: bash
      env:
        MOOTHALL_HOME: ${{ runner.temp }}/moothall
        GITHUB_TOKEN: ${{ github.token }}
        RECORD_KEY: ${{ inputs.record-key }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        JOB_INDEX: ${{ strategy.job-index }}
      run: |
        "$RUNNER_TEMP/moothall-venv/bin/python" -I -m moothall.cli.action_record restore

    - name: Vote
      shell: bash
      env:
        MOOTHALL_HOME: ${{ runner.temp }}/moothall
        MOOTHALL_MODELS: ${{ inputs.models }}
        CONFIG: ${{ inputs.config }}
        ARGUMENTS: ${{ inputs.arguments }}
        BASE_REF: ${{ github.event.pull_request.base.ref }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
      run: |
        : "${HEAD_SHA:?This action needs a pull_request or pull_request_target event.}"
        mkdir -p "$MOOTHALL_HOME"
        printf '%s\n' "$CONFIG" >"$MOOTHALL_HOME/config.toml"
        mapfile -t flags < <(grep . <<<"$ARGUMENTS")

        # From here the log holds text from the change and from models, which the runner must not obey.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        trap 'echo; echo "::$token::"' EXIT
        exec 2>&1

        # The change is fetched as data, and never checked out.
        depth=()
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then depth=(--unshallow); fi
        git fetch --quiet --no-tags --no-recurse-submodules "${depth[@]}" origin \
          "+refs/heads/$BASE_REF:refs/moothall/base" "+$HEAD_SHA:refs/moothall/head"
        "$RUNNER_TEMP/moothall-venv/bin/moothall" gate --base refs/moothall/base --head refs/moothall/head \
          --summary "$GITHUB_STEP_SUMMARY" "${flags[@]}"

    - name: Save the record
      if: ${{ always() }}
      shell: bash
      env:
        MOOTHALL_HOME: ${{ runner.temp }}/moothall
        GITHUB_TOKEN: ${{ github.token }}
        RECORD_KEY: ${{ inputs.record-key }}
        PULL_NUMBER: ${{ github.event.pull_request.number }}
        JOB_INDEX: ${{ strategy.job-index }}
      run: |
        "$RUNNER_TEMP/moothall-venv/bin/python" -I -m moothall.cli.action_record save
