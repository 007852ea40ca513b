# Publishes a commit of main, and moves the major tag. Only ci.yml starts it, once a push has passed.
name: Release

on: workflow_call

permissions: {}

# No concurrency group, which would drop waiting runs. The tag moves by compare-and-swap, and only forwards.
jobs:
  binary:
    name: Build on ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        # The oldest runners, since a binary needs at least the C library that it was built with.
        # A private repository pays tenfold for macOS, which the actions do not run on.
        runner: >-
          ${{ fromJSON(github.event.repository.private && '["ubuntu-22.04", "ubuntu-22.04-arm"]'
          || '["ubuntu-22.04", "ubuntu-22.04-arm", "macos-15", "macos-15-intel"]') }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - run: rustup update stable && cargo +stable build --release --locked
        env:
          GALLEY_REPOSITORY: ${{ github.repository }} # what `galley init` writes into workflows
      - run: target/release/galley demo
      - run: tar -czf "galley-$(rustc +stable --print host-tuple).tar.gz" LICENSE -C target/release galley
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: binary-${{ runner.os }}-${{ runner.arch }}
          path: galley-*.tar.gz
          overwrite: true
          retention-days: 7

  image:
    name: Push the image for ${{ matrix.arch }}
    needs: binary
    if: ${{ !cancelled() }} # whatever became of the other platforms
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, arch: amd64 }
          - { runner: ubuntu-24.04-arm, arch: arm64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    permissions:
      contents: read
      packages: write # push the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: binary-${{ runner.os }}-${{ runner.arch }}
          path: dist
      - run: command -v skopeo || { sudo apt-get update && sudo apt-get install --yes skopeo; }
      - env:
          GH_TOKEN: ${{ github.token }}
          ARCH: ${{ matrix.arch }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          scripts/release/push-image dist/galley-*.tar.gz "ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_SHA-$ARCH"

  publish:
    name: Publish and tag
    needs: [binary, image]
    if: ${{ !cancelled() }} # with the platforms that were built
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # the tags and the releases
      packages: write # join the two images
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0 # to tell which of two commits is the later
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: dist
          pattern: binary-*
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh auth setup-git
          # The binaries are published even if the registry is out of reach.
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN" || true
          mkdir -p dist
          scripts/release/publish dist "ghcr.io/${GITHUB_REPOSITORY,,}"
