lapidary_library(LapidaryArm
  SOURCES Description.cpp Instructions.cpp
  LINKS LapidaryCpu
  PRECOMPILED_BY LapidaryCodegen)
lapidary_embed(Description.cpp Machine.mlir)
