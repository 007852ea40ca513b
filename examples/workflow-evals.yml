# Runs the evals live each night, keeps their history on the branch galley-evals, and opens an issue on a regression.
# It never runs for a pull request, so it blocks none. Save it as .github/workflows/galley-evals.yml.
name: Galley evals

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency: galley-evals

jobs:
  evals:
    name: Evals
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions:
      contents: write # the history's branch
      issues: write # the issue about a regression
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: project
          fetch-depth: 0 # a captured case starts from an old commit
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: OWNER/galley
          ref: v0
          path: galley
          persist-credentials: false
      - name: Install Galley
        run: galley/native/build "$RUNNER_TEMP/galley"
      # Set up the toolchains that the cases need here.
      - name: Fetch the history
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          git init --quiet --initial-branch=galley-evals history
          git -C history remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
          branch=$(git -C history ls-remote origin refs/heads/galley-evals)
          if [ -n "$branch" ]; then git -C history pull --quiet --depth=1 origin galley-evals; fi
      # As root, because only root can run agents as another user. Exit status 1 is a result, not a fault.
      - name: Run the evals
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          mkdir results
          sudo --preserve-env=ANTHROPIC_API_KEY,OPENAI_API_KEY \
            env "PATH=$PATH:$RUNNER_TEMP/galley/agents/bin" GITHUB_STEP_SUMMARY=results/summary.md \
            "$RUNNER_TEMP/galley/target/release/galley" eval project/evals --live --trials 5 --max-cost-usd 50 \
            --history history/history.jsonl --html results/index.html --junit results/junit.xml --json |
            tee results/results.json >/dev/null
          status=${PIPESTATUS[0]}
          [ "$status" -le 1 ] || exit "$status"
      - name: Keep the history, and report a regression
        if: ${{ !cancelled() && hashFiles('results/summary.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TITLE: An agent eval regressed
        run: |
          cat results/summary.md >>"$GITHUB_STEP_SUMMARY"
          git -C history add history.jsonl
          git -C history -c user.name='github-actions[bot]' -c user.email=41898282+github-actions[bot]@users.noreply.github.com \
            commit --quiet --message "Add run $GITHUB_RUN_ID"
          git -C history push --quiet origin galley-evals

          jq --exit-status 'any(.cases[]; .baseline.is_regression)' results/results.json || exit 0
          { cat results/summary.md; echo "[The run]($GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID)"; } >body.md
          open=$(gh issue list --search "\"$TITLE\" in:title author:app/github-actions" --json number --jq '.[0].number // empty')
          if [ -n "$open" ]; then
            gh issue edit "$open" --body-file body.md
          else
            gh issue create --title "$TITLE" --body-file body.md
          fi
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: galley-evals-${{ github.run_attempt }}
          path: results
