# Save as .github/workflows/gate.yml.
name: Expert vote

# Pull requests from forks get no secrets on this event. For those, see "Pull requests from forks" in docs/gate.md.
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]

permissions:
  contents: read
  # For the comment that stores the record between runs.
  pull-requests: write

concurrency: moothall-${{ github.event.pull_request.number }}

jobs:
  vote:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      # This job has your secrets, so no step may check out, install or run anything from the pull request.
      - uses: actions/checkout@v7
        with:
          ref: ${{ github.event.pull_request.base.sha }}
      - uses: OWNER/moothall@COMMIT
        with:
          models: ${{ vars.MOOTHALL_MODELS }}
          arguments: --max-cost=2
          record-key: ${{ secrets.MOOTHALL_RECORD_KEY }}
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
