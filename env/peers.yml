# The peers and the engines, for parity, benchmarks and plots, and the Python linters.
channels: [conda-forge]
dependencies:
  - python=3.12
  - pytorch-cpu=2.10
  - transformers=5.17
  - diffusers=0.35
  - onnx=1.21
  - onnxruntime=1.24.*=*cpu*
  - onnxruntime-cpp=1.24.*=*cpu*
  - llama.cpp=8646=*cpu*
  - gguf
  - cffi
  - nanobind=2.12
  - pip
  - mpmath
  - matplotlib-base
  - pytest
  - pytest-xdist
  - mypy
  - ruff
  - actionlint
