add_subdirectory(import)

lapidary_library(LapidaryCompile
  SOURCES Compile.cpp CpuCode.cpp GpuCode.cpp HostCode.cpp Pipeline.cpp StageDump.cpp
  LINKS LapidaryCuda LapidaryImport LapidaryLegalize LapidaryPasses LapidaryX86)

add_executable(lapidary-opt LapidaryOpt.cpp)
target_link_libraries(lapidary-opt PRIVATE LapidaryCompile)
target_precompile_headers(lapidary-opt REUSE_FROM LapidaryPrecompiled)

add_subdirectory(package)
add_subdirectory(commands)
