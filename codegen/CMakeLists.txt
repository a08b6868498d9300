# The back ends take their precompiled header from this library.
lapidary_library(LapidaryCodegen
  SOURCES CodeBuilder.cpp FormulaEmitter.cpp LongSum.cpp Lowering.cpp Statements.cpp
  LINKS LapidaryExec
  PRECOMPILE
    <mlir/Dialect/LLVMIR/LLVMDialect.h>
    <mlir/Dialect/SCF/IR/SCF.h>
    <mlir/Dialect/Vector/IR/VectorOps.h>)
