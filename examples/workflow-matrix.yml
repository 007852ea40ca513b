# The schedule with a runner for each due issue. It goes beside workflow.yml, in place of that file's `schedule`.
# To have it work the parts of a series at once, give that file's job `actions: write`, and Galley's step the input
# `backlog_workflow: galley-backlog.yml`.
# Save it as .github/workflows/galley-backlog.yml.
name: Galley backlog

on:
  schedule:
    - cron: "17 */4 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  plan:
    name: Plan
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # whether a run is alive
      contents: write # delete the state of closed issues
      issues: write # open issues for recurring tasks, and show the progress of a series
      pull-requests: read # which are merged, closed or in conflict
    outputs:
      matrix: ${{ steps.galley.outputs.matrix }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/galley/native@v0 # which pulls no image
        id: galley
        with:
          mode: plan

  galley:
    name: Issue ${{ matrix.issue }}
    needs: plan
    if: needs.plan.outputs.matrix != '{"issue":[]}' # an empty matrix is an error
    strategy:
      fail-fast: false
      max-parallel: 4 # all jobs share the repository's API budget and the models' quotas
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ubuntu-latest
    timeout-minutes: 355 # above limits.run_minutes, so that Galley has time to save its work
    permissions:
      actions: read # whether a run is alive, and the log of failed CI
      contents: write # the branch and the state
      issues: write # the status comment and label
      pull-requests: write # the pull request and its reviews
      statuses: write # galley/verdict
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/galley@v0
        id: galley
        with:
          issue: ${{ matrix.issue }}
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai_api_key: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.galley.outputs.evidence != ''
        with:
          name: galley-evidence-${{ matrix.issue }}-${{ github.run_attempt }}
          path: ${{ steps.galley.outputs.evidence }}
          retention-days: 14
