# A tag such as v0.1.0 makes a draft release. Started by hand, this only builds and tests the packages.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

defaults:
  run:
    shell: bash

jobs:
  package:
    strategy:
      fail-fast: false
      matrix:
        # A .deb needs a C library at least as new as the one that it was built with.
        runner: [ubuntu-22.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      # Prompts are compiled in as they are checked out.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal

      - name: Build and test the .deb
        if: runner.os == 'Linux'
        run: |
          scripts/install --tests
          scripts/check-packages

      - name: Build and test the disk image
        if: runner.os == 'macOS'
        run: |
          package=$(scripts/package-macos)
          hdiutil attach -readonly -mountpoint "$RUNNER_TEMP/image" "$package"
          codesign --verify --deep --strict "$RUNNER_TEMP/image/Banyan.app"
          BANYAN_BIN_DIR=$RUNNER_TEMP/image/Banyan.app/Contents/MacOS npx vitest run --root tests platforms

      - name: Build and test the zip
        if: runner.os == 'Windows'
        run: |
          package=$(scripts/package-windows)
          unzip -q "$package" -d "$RUNNER_TEMP"
          BANYAN_BIN_DIR=$RUNNER_TEMP/Banyan npx vitest run --root tests platforms
          cargo test --locked -p banyan-permissions windows

      - name: The tag names this version
        if: github.ref_type == 'tag'
        run: test "$(target/release/banyan --version)" = "banyan ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ runner.os }}
          path: |
            target/release/banyan_*.deb
            target/release/banyan_*.dmg
            target/release/banyan_*.zip
          if-no-files-found: error

  draft:
    needs: package
    if: github.ref_type == 'tag'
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
