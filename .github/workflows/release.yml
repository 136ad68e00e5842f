# A tag such as v0.1.0 builds, tests and publishes everything. Run by hand, it publishes nothing.
# If publishing fails, "Re-run failed jobs" sends what is missing, from the same builds.
# The environment `release` needs the secrets NPM_TOKEN and CARGO_REGISTRY_TOKEN, and PyPI must
# know this workflow as a trusted publisher.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        # Platforms are named as Node.js names them.
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { platform: darwin-x64, runner: macos-15-intel, target: x86_64-apple-darwin }
          - { platform: darwin-arm64, runner: macos-15, target: aarch64-apple-darwin }
          - { platform: win32-x64, runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      TRIPLE: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      - run: rustup target add "$TRIPLE"
      - name: Build and test all packages
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes buildah musl-tools
          sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" "CC_${TRIPLE//-/_}=musl-gcc" \
            python emulator/packaging/build.py --target "$TRIPLE" \
            --step image --step wheel --step npm --step crate
      - name: Build and test the wheel and the npm packages
        if: runner.os != 'Linux'
        run: python emulator/packaging/build.py --target "$TRIPLE" --step wheel --step npm
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: |
            dist/bin
            dist/crate
            dist/image
            dist/wheel

  gather:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      - uses: actions/download-artifact@v5
        with:
          pattern: "*-*"
          path: dist/built
      - run: python emulator/packaging/release.py gather dist --tag "$TAG"
        env:
          TAG: ${{ github.ref_type == 'tag' && github.ref_name || '' }}
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
          overwrite: true

  publish:
    if: github.event_name == 'push'
    needs: [test, gather]
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: release
    permissions:
      attestations: write
      contents: write
      id-token: write
      packages: write
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tools
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist
      - uses: actions/setup-node@v5
        with:
          registry-url: https://registry.npmjs.org
      - name: Stop here if a secret is missing
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: |
          npm whoami
          test -n "$CARGO_REGISTRY_TOKEN"
      - uses: actions/attest-build-provenance@v3
        with:
          subject-checksums: dist/archives/SHA256SUMS
      - name: Image
        env:
          TOKEN: ${{ github.token }}
        run: |
          buildah manifest create linarite
          for archive in dist/built/*/image/linarite.tar; do
            image=$(buildah pull --quiet "docker-archive:$archive")
            buildah manifest add linarite "containers-storage:$image"
          done
          buildah login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<< "$TOKEN"
          for tag in "${GITHUB_REF_NAME#v}" latest; do
            buildah manifest push --all --format v2s2 linarite "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
      - name: PyPI
        uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: dist/wheels
          skip-existing: true
      - name: npm, crates.io and the GitHub release
        env:
          NODE_AUTH_TOKEN: ${{ secrets.NPM_TOKEN }}
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
          GH_TOKEN: ${{ github.token }}
        run: python emulator/packaging/release.py publish dist --tag "$GITHUB_REF_NAME"
