lapidary_library(LapidaryX86
  SOURCES
    Cpu.cpp
    ../codegen/cpu/Emitter.cpp
    ../codegen/host/HostProgram.cpp
    ../codegen/cpu/Jit.cpp
    ../codegen/cpu/Kernels.cpp
    ../codegen/cpu/Loads.cpp
    ../codegen/cpu/ObjectEmitter.cpp
    ../codegen/cpu/ProductSchedule.cpp
    ../codegen/cpu/Quads.cpp
    ../codegen/cpu/Reductions.cpp
    ../codegen/cpu/RepeatedTerm.cpp
    ../codegen/cpu/RoutineSchedule.cpp
    ../codegen/cpu/RowSchedule.cpp
    ../codegen/cpu/Tile.cpp
    ../codegen/cpu/WindowSchedule.cpp
  LINKS LapidaryCodegen
  PRECOMPILED_BY LapidaryCodegen)
