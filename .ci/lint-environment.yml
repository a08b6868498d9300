# For ./dev lint and ./dev format. clang-tidy 22 is five times as fast as 21 on MLIR's headers, but
# cannot be installed beside LLVM 21.
name: lapidary-lint
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22.1.0
  - clangxx=22.1.0
