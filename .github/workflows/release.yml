# A tag such as v0.1.0 makes a draft release: a .deb for Linux on x86-64, and executables for macOS if they compile.
# There is no Windows job, because Banyan's processes, signals and file modes are written for Unix.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  linux:
    # A .deb needs a C library at least as new as the one that it was built with.
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: scripts/install --tests
      - run: scripts/check-packages
      - name: The tag names this version
        run: test "$(target/release/banyan --version)" = "banyan ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: target/release/*.deb
          if-no-files-found: error

  macos:
    runs-on: macos-14
    # No test runs on macOS, and its failure does not hold back the Linux package.
    continue-on-error: true
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release
      - run: target/release/banyan --version
      - name: Pack the unsigned executables
        run: |
          cp LICENSE-MIT LICENSE-APACHE target/release
          tar -czf "banyan-${GITHUB_REF_NAME#v}-macos-arm64-untested.tar.gz" -C target/release \
            banyan banyan-desktop LICENSE-MIT LICENSE-APACHE
      - uses: actions/upload-artifact@v4
        with:
          name: macos
          path: banyan-*.tar.gz
          if-no-files-found: error

  draft:
    needs: [linux, macos]
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum -- banyan* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes banyan* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
