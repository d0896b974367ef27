# The cross-compiler for Windows and macOS.
channels: [conda-forge]
dependencies:
  - zig=0.15
