# Galley on the runner itself, with the toolchains that the runner has or that earlier steps install.
name: Galley

on:
  issues:
    types: [labeled]

permissions: {}

jobs:
  galley:
    name: Galley
    if: github.event.label.name == 'galley'
    runs-on: ubuntu-latest
    timeout-minutes: 355 # above limits.run_minutes, so that Galley has time to save its work
    # On the job, so that a run for another label cannot push a waiting one out of the queue.
    concurrency: galley-${{ github.event.issue.number }}
    permissions:
      contents: write # push the branch
      issues: write # the status comment and label
      pull-requests: write # the pull request and its reviews
      statuses: write # galley/verdict
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/galley/native@main
        id: galley
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai_api_key: ${{ secrets.OPENAI_API_KEY }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: always() && steps.galley.outputs.evidence != ''
        with:
          name: galley-evidence-${{ github.run_attempt }}
          path: ${{ steps.galley.outputs.evidence }}
          retention-days: 14
