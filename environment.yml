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
  # For ONNX, which is built from the sources in its Python package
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
  - pytest
  - pytest-xdist
  - ruff
  - mypy
  - pip
  - pip:
      - nanobind==3.1.*
      - nanobind-backend
      - onnx==1.24.0
      - onnxruntime==1.32.0
