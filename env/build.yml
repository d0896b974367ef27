# What the library, the tool, the tests and the benchmarks build against.
channels: [conda-forge]
dependencies:
  - libhwy=1.4.0
  - rapidjson=1.1.0.post20250205
  - catch2=3
  - benchmark=1.9
  - cli11=2
