# What all back ends share. They take their precompiled header from this library.
lapidary_library(LapidaryCodegen
  SOURCES
    Backend.cpp
    CodeBuilder.cpp
    FormulaEmitter.cpp
    LongDivision.cpp
    LongSum.cpp
    Lowering.cpp
    Objects.cpp
    StageDump.cpp
    Statements.cpp
    host/HostProgram.cpp
  LINKS LapidaryExec LapidarySupport
  PRECOMPILE
    <mlir/Dialect/LLVMIR/LLVMDialect.h>
    <mlir/Dialect/SCF/IR/SCF.h>
    <mlir/Dialect/Vector/IR/VectorOps.h>)

lapidary_library(LapidaryCpu
  SOURCES
    cpu/AttentionForm.cpp
    cpu/AttentionLoads.cpp
    cpu/AttentionLoops.cpp
    cpu/AttentionMasks.cpp
    cpu/Borders.cpp
    cpu/ByteWindow.cpp
    cpu/CpuBackend.cpp
    cpu/Emitter.cpp
    cpu/Excess.cpp
    cpu/Families.cpp
    cpu/FloatAttention.cpp
    cpu/FloatAttentionProducts.cpp
    cpu/Instructions.cpp
    cpu/IntegerAttention.cpp
    cpu/IntegerAttentionCodes.cpp
    cpu/Jit.cpp
    cpu/Kernels.cpp
    cpu/Loads.cpp
    cpu/Lockstep.cpp
    cpu/NarrowColumns.cpp
    cpu/Pairs.cpp
    cpu/ProductForm.cpp
    cpu/ProductLoops.cpp
    cpu/ProductSchedule.cpp
    cpu/Reductions.cpp
    cpu/RepeatedTerm.cpp
    cpu/RoutineLoops.cpp
    cpu/RowLoops.cpp
    cpu/Schedules.cpp
    cpu/Sharing.cpp
    cpu/Shuffles.cpp
    cpu/Tile.cpp
    cpu/Transposes.cpp
    cpu/UnitProduct.cpp
    cpu/WindowLoops.cpp
  LINKS LapidaryCodegen
  PRECOMPILED_BY LapidaryCodegen)
