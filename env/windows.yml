# What the Windows build links, for the platform win-64.
channels: [conda-forge]
dependencies:
  - llvm-openmp
