# Builds a tag's wheels, source distribution and C archives, tries each, and attaches them to a draft
# release. Started by hand, it does all of that but the draft.
name: release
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
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: cargo install --locked cargo-audit cargo-semver-checks
      - name: Check the dependencies against RustSec's advisories
        run: cargo audit
      - name: Check that the Rust crates keep all that the last release made public
        run: |
          # The first release has no tag.
          last=$(git describe --tags --abbrev=0 --match 'v*' HEAD^ || echo 9a87552)
          cargo semver-checks --baseline-rev "$last" --release-type minor -p hwpolicy -p hwpolicy-sdk
      - name: Build the crates from their packages
        run: cargo package --locked -p hwpolicy -p hwpolicy-sdk

  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install 'maturin>=1.9,<2' pytest
      - name: Build the wheel and the C archive, and try the archive
        if: runner.os == 'Linux'
        run: |
          pip install ziglang==0.17.1 cargo-zigbuild==0.24.1
          scripts/release-linux dist
      - name: Build the wheel
        if: runner.os != 'Linux'
        run: maturin build --profile dist --strip --out dist
      - name: Install the wheel, and run it
        run: |
          pip install --no-index dist/*.whl
          pytest tests/portable
      - name: Build the source distribution
        if: matrix.runner == 'ubuntu-24.04'
        run: maturin sdist --out dist
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.runner }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: [check, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
