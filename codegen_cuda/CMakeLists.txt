find_program(LAPIDARY_PTXAS ptxas REQUIRED)

lapidary_library(LapidaryCuda
  SOURCES
    Accesses.cpp
    Assembler.cpp
    AttentionLoops.cpp
    Axis.cpp
    Backend.cpp
    ElementLoops.cpp
    Emitter.cpp
    Epilogue.cpp
    Forms.cpp
    Kernels.cpp
    LibraryProduct.cpp
    ProductCosts.cpp
    ProductLoops.cpp
    ProductTiles.cpp
    ProductVersions.cpp
    Ptx.cpp
    Schedules.cpp
    TeamLoops.cpp
    TeamSchedules.cpp
    Tile.cpp
    TileSchedules.cpp
    TransposeLoops.cpp
    WarpProduct.cpp
  LINKS LapidaryCodegen LapidaryOnnx LapidarySupport
  PRECOMPILE
    <mlir/Dialect/GPU/IR/GPUDialect.h>
    <mlir/Dialect/LLVMIR/NVVMDialect.h>
    <mlir/Dialect/SCF/IR/SCF.h>)
target_compile_definitions(LapidaryCuda PRIVATE LAPIDARY_PTXAS="${LAPIDARY_PTXAS}")
lapidary_embed(Backend.cpp Machine.mlir)
