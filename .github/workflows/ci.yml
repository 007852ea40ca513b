name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# Each push to main has a group of its own, so that none is dropped before it is published.
concurrency:
  group: ci-${{ github.event_name == 'push' && github.sha || github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: Lint and test
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          init-shell: none
      - name: Use the oldest supported Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
          rustup default "$version"
      # As root, which is how Galley runs in both actions.
      - run: sudo env "PATH=$PATH" "HOME=$HOME" CI=true .ci/run

  image:
    name: Build the image
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: docker build --tag galley .
      - run: docker run --rm --entrypoint sh galley -ec 'galley --version; claude --version; codex --version'
      # The stories need the two extra capabilities for their own networks, and start Galley both with and without them.
      - name: Try each guard in the image
        run: |
          stories=$(cargo test --locked --no-run --test stories --message-format json |
            jq --raw-output 'select(.target.name == "stories") | .executable')
          docker run --rm --cap-add NET_ADMIN --cap-add SYS_ADMIN --security-opt apparmor=unconfined \
            --volume "$PWD:$PWD:ro" --env GALLEY_UNDER_TEST=/usr/local/bin/galley --entrypoint sh galley \
            -ec "apt-get update && apt-get install --yes iproute2 && $stories --include-ignored isolation"

  # It does not wait for the self-checks, which need a key and a setting that a new copy lacks.
  release:
    name: Release
    needs: [check, image]
    if: github.event_name == 'push' && github.ref == 'refs/heads/main'
    permissions:
      contents: write # the tags and the releases
      packages: write # the image
    uses: ./.github/workflows/release.yml

  self-check-native:
    name: Self-check (native)
    if: github.event_name == 'push' # a pull request's code gets no token that can write
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read # whether an earlier check is still running
      contents: write # the scratch branch and state
      issues: write # the scratch issue
      pull-requests: write # the scratch pull request
      statuses: write # galley/self-check
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./native
        with:
          mode: check
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai_api_key: ${{ secrets.OPENAI_API_KEY }}

  self-check-container:
    name: Self-check (container)
    if: github.event_name == 'push' # a pull request's code gets no token that can write
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: read # whether an earlier check is still running
      contents: write # the scratch branch and state
      issues: write # the scratch issue
      pull-requests: write # the scratch pull request
      statuses: write # galley/self-check
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: ./
        id: galley
        continue-on-error: true # the next step judges it
        with:
          mode: check
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
          openai_api_key: ${{ secrets.OPENAI_API_KEY }}
      # The container has no Rust, so this repository's own set-up and checks cannot pass in it.
      - name: Fail for any other problem
        env:
          EVIDENCE: ${{ steps.galley.outputs.evidence }}
        run: |
          jq --exit-status 'all(.level != "problem" or (.subject | test("^(set-up$|check )")))' "$EVIDENCE/check.json"
