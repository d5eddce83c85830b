name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: make ${{ matrix.target }}
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # Debian has the packages that scripts/install-missing names, and Ubuntu has not.
    container:
      image: rust:1.95-bookworm
      # The tests make namespaces and mounts, and kill browsers whose processes something must reap.
      options: --init --privileged --shm-size 2g
    env:
      CARGO_INCREMENTAL: 0
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Let git read a checkout that another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/cache@v4
        with:
          path: |
            /usr/local/cargo/registry
            target
          key: ${{ matrix.target }}-rust-1.95-${{ hashFiles('Cargo.lock', 'Cargo.toml') }}
      - run: make ${{ matrix.target }}
