name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    env:
      POSENC_CMAKE_ARGS: -DPOSENC_WERROR=ON
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: >
          sudo apt-get update && sudo apt-get install -y clang-19 clang-format-19 clang-tidy-19 libclang-rt-19-dev
          libomp-19-dev debian-archive-keyring mmdebstrap ninja-build shellcheck
      - run: ./dev test
      - run: ./dev demo
      - run: ./dev test-sanitized
      - run: ./dev lint && ./dev parity && ./dev package
        if: runner.arch == 'X64'
