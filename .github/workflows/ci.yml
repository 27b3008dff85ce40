name: CI

on:
  push:
    branches: [main]
    tags: ['v*']
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    # The tests install Debian's packages; Ubuntu's Chromium is a snap, which cannot read their files.
    container: rust:1.95.0-bookworm
    timeout-minutes: ${{ github.ref_type == 'tag' && 120 || 60 }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Trust the checkout, which belongs to the runner's user
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: scripts/test, and every other check
        run: .ci/run
      - name: The slow checks, for a release
        if: github.ref_type == 'tag'
        run: .ci/run release

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup default 1.95.0 && rustup target add wasm32-wasip1 wasm32-wasip2
      - name: The unit tests
        run: cargo test --locked --lib
      - name: The core tests
        run: grep -v '^#' tests/core.txt | xargs cargo test --locked --test it --
