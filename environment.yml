# What builds and tests Lapidary. ./dev installs it.
name: lapidary
channels: [conda-forge, nodefaults]
dependencies:
  # LLVM
  - mlir=21.1.8
  - llvmdev=21.1.8
  - llvm-tools=21.1.8
  - lld=21.1.8
  - lit
  - zlib
  - zstd
  - libxml2-devel
  # ONNX
  - libonnx=1.22.0
  - libprotobuf
  # CUDA: libdevice, ptxas, and the driver's headers for a test. None of it needs a GPU.
  - cuda-version=13.0
  - cuda-nvcc-tools
  - cuda-nvvm-tools
  - cuda-cudart-dev
  - cuda-crt-dev_linux-64
  - libcublas-dev
  # Build
  - clangxx=21.1.8
  - gxx_linux-64=15.*
  - sysroot_linux-64=2.28
  - cmake
  - ninja
  # Tests
  - python=3.11
  - onnx=1.22.0
  - onnxruntime=1.26.0=*cpu*
  - pytest
  - pytest-xdist
  - ruff
  - mypy
