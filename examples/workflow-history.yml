# Measures Galley on the cases in evals/history, spread over several jobs that share one cap. Start it by hand.
# "Re-run failed jobs" goes on where a job stopped. Save it as .github/workflows/galley-history.yml.
name: Galley on its history

on: workflow_dispatch

permissions: {}

concurrency: galley-history

jobs:
  shard:
    name: Shard ${{ matrix.shard }}
    runs-on: ubuntu-latest
    timeout-minutes: 360
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          path: project
          fetch-depth: 0 # the cases name old commits
          persist-credentials: false
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: OWNER/galley
          ref: v0
          path: galley
          persist-credentials: false
      - name: Install Galley
        run: galley/native/build "$RUNNER_TEMP/galley"
      # Set up the project's toolchains here.
      - name: Fetch what an earlier try of this job has done and spent
        uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        with:
          path: batch
          key: galley-history-${{ github.run_id }}-${{ matrix.shard }}-${{ github.run_attempt }}
          restore-keys: galley-history-${{ github.run_id }}-${{ matrix.shard }}-
      # As root, because only root can run agents as another user. The cap is that of all jobs together.
      - name: Run this job's trials
        timeout-minutes: 340 # leaves time to keep the results
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          sudo --preserve-env=ANTHROPIC_API_KEY,OPENAI_API_KEY env "PATH=$PATH:$RUNNER_TEMP/galley/agents/bin" \
            "$RUNNER_TEMP/galley/target/release/galley" eval project/evals/history --live \
            --shard "$SHARD" --max-cost-usd 100 --jobs 2 --batch batch
      - name: Take the results back from root
        if: ${{ always() }}
        run: sudo chown -R "$USER" batch
      - uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
        if: ${{ always() }}
        with:
          path: batch
          key: galley-history-${{ github.run_id }}-${{ matrix.shard }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ always() }}
        with:
          name: shard-${{ matrix.shard }}
          path: batch
          overwrite: true

  merge:
    name: Results
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: OWNER/galley
          ref: v0
          path: galley
          persist-credentials: false
      - name: Install Galley
        run: galley/native/build "$RUNNER_TEMP/galley"
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: shard-*
          path: shards
      # This also writes the step summary. Add `--baseline FILE` to compare with an earlier results.json.
      - name: Merge the shards
        run: |
          mkdir results
          find shards -maxdepth 2 -name results.json -exec \
            "$RUNNER_TEMP/galley/target/release/galley" eval merge --html results/index.html --json {} + >results/results.json
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with:
          name: galley-history
          path: results
          overwrite: true
