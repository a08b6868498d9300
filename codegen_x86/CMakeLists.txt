lapidary_library(LapidaryX86
  SOURCES Amx.cpp Description.cpp Instructions.cpp Probe.cpp
  LINKS LapidaryCpu
  PRECOMPILED_BY LapidaryCodegen)
lapidary_embed(Description.cpp Machine.mlir)
