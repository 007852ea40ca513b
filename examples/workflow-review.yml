# Galley reviews each writer's pull request by itself. It goes beside workflow.yml, which takes the commands.
# Save it as .github/workflows/galley-review.yml.
name: Galley review

on:
  pull_request:
    types: [opened, reopened, ready_for_review, synchronize]

permissions: {}

# No concurrency group: on a push, the review that is running starts over by itself.
jobs:
  galley:
    name: Review
    # This only saves runners. A fork's, a bot's or a draft's review takes a writer's `/galley review`.
    if: >-
      github.event.pull_request.head.repo.id == github.event.repository.id
      && github.event.pull_request.user.type != 'Bot' && !github.event.pull_request.draft
    runs-on: ubuntu-latest
    timeout-minutes: 355 # above limits.run_minutes, so that Galley has time to save its work
    permissions:
      actions: read # whether a run is alive
      contents: write # the state, and resolving threads
      issues: read # the issues that the pull request closes
      pull-requests: write # the review
      statuses: write # galley/verdict
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }} # Galley fetches the pull request itself
          persist-credentials: false
      # Set up the project's toolchains here, if you use the native action.
      - uses: OWNER/galley@v0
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
