# Builds a tag's wheels, source distribution and C archives, and attaches them to a draft release.
name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The standard policies are compiled ahead of time for the builder's own kind of CPU.
        include:
          - { arch: x86_64, runner: ubuntu-22.04 }
          - { arch: aarch64, runner: ubuntu-22.04-arm }
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          manylinux: "2_28"
          args: --release --strip --out dist --target-dir target/wheel
      - uses: PyO3/maturin-action@v1
        if: matrix.arch == 'x86_64'
        with:
          command: sdist
          args: --out dist
      - name: Build and try the C archive
        run: |
          sudo chown -R "$USER" .
          name=hwpolicy-$GITHUB_REF_NAME-$ARCH-linux
          scripts/install-c "$name"
          "$name/bin/hwpolicy" eval --machine 8xH100 cuda
          "$name/bin/hwpolicy" generate man "$name/share/man/man1"
          tar -czf "dist/$name.tar.gz" "$name"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: dist

  draft:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --draft --repo "$GITHUB_REPOSITORY" dist/*
        env:
          GH_TOKEN: ${{ github.token }}
