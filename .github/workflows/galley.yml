# Galley on the runner itself, with the toolchains that the runner has or that earlier steps install.
name: Galley

# For a failed CI run, Galley reads the log as text and checks out nothing of that run.
on: # zizmor: ignore[dangerous-triggers]
  issues:
    types: [labeled, unlabeled, closed]
  issue_comment:
    types: [created]
  pull_request:
    types: [closed]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]
  workflow_run:
    workflows: [CI] # the `name` of each workflow whose failures Galley should mend
    types: [completed]
    branches: ["galley/**"]
  schedule:
    - cron: "17 */4 * * *" # resumes paused and dead runs
  workflow_dispatch:
    inputs:
      mode:
        description: "`run` works what is due. `check` tries everything but the model, and cleans up."
        type: choice
        options: [run, check]

permissions: {}

# No concurrency group: Galley has a lock of its own, and a group would drop waiting commands.
jobs:
  # A job pulls its images before its first step. This one has none, so an idle schedule takes seconds.
  plan:
    name: See what is due
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # whether a run is alive
      contents: write # delete the state of closed issues
      issues: write # open issues for recurring tasks, and show the progress of a series
      pull-requests: read # which are merged, closed or in conflict
    outputs:
      has_work: ${{ steps.galley.outputs.matrix != '{"issue":[]}' }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/galley/native@v0
        id: galley
        with:
          mode: plan # if the next job has `label`, `github_token` or an App, give the same here

  galley:
    name: Galley
    needs: plan
    # This only saves runners. Galley itself decides what an event asks for, and who may ask.
    if: >-
      !cancelled() && (needs.plan.outputs.has_work == 'true' || github.event_name == 'workflow_dispatch'
      || github.event.label.name == 'galley'
      || (github.event.action == 'closed' && contains(github.event.issue.labels.*.name, 'galley'))
      || (github.event.comment && !startsWith(github.event.comment.body, '<!-- galley:')
      && (contains(github.event.comment.body, '/galley') || contains(github.event.issue.labels.*.name, 'galley:needs-input')
      || contains(github.event.issue.body, '<!-- galley:question -->')))
      || (github.event.pull_request.head.repo.id == github.event.repository.id
      && ((contains(github.event.review.body, '/galley') && !startsWith(github.event.review.body, '<!-- galley:'))
      || (startsWith(github.event.pull_request.head.ref, 'galley/')
      && (github.event.action == 'closed' || github.event.review.state == 'changes_requested'))))
      || github.event.workflow_run.conclusion == 'failure' || github.event.workflow_run.conclusion == 'timed_out')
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
          ref: ${{ github.event.repository.default_branch }} # never the pull request's code
          persist-credentials: false
      - uses: OWNER/galley/native@v0
        id: galley
        with:
          mode: ${{ inputs.mode }} # empty unless started by hand
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai_api_key: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.galley.outputs.evidence != ''
        with:
          name: galley-evidence-${{ github.run_attempt }}
          path: ${{ steps.galley.outputs.evidence }}
          retention-days: 14
