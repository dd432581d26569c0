# Runs every test and linter, and checks that the committed policies are what their sources build.
name: test
on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    # The committed policies are those that x86-64 Linux builds.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Install the oldest Rust that the crate supports
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
          rustup default "$version"
      - name: Test and lint
        run: PATH="$HOME/micromamba-bin:$PATH" .ci/run
      - name: Keep the rebuilt policies, for an author whose computer builds other bytes
        if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: prebuilt
          path: target/prebuilt
          if-no-files-found: ignore
