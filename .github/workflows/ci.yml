# Not yet run: these jobs are checked by actionlint alone. .ci/run is what every change passes.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    name: ${{ matrix.runner }} (not yet run)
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

  native:
    name: ${{ matrix.name }} (not yet run)
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: Windows with clang-cl, runner: windows-2022, options: -T ClangCL}
          - {name: Windows with MSVC, runner: windows-2022, options: ""}
          - {name: macOS on Arm, runner: macos-15, options: ""}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: cmake -B build/native -DCMAKE_BUILD_TYPE=Release ${{ matrix.options }}
      - run: cmake --build build/native --config Release --parallel 3
      - run: ctest --test-dir build/native --build-config Release --output-on-failure
      - run: cmake --install build/native --config Release --prefix build/installed
      - run: build/installed/bin/posenc verify
