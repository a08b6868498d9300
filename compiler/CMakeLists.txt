add_subdirectory(import)

lapidary_library(LapidaryCompile
  SOURCES
    Compile.cpp
    ../codegen/cpu/CpuBackend.cpp
    Description.cpp
    Diagnostics.cpp
    ../codegen_cuda/Backend.cpp
    HostCode.cpp
    Pipeline.cpp
    PortParts.cpp
    ../codegen/StageDump.cpp
    Steps.cpp
  LINKS LapidaryCuda LapidaryImport LapidaryLegalize LapidaryPasses LapidaryX86)
get_target_property(runtime_prefix LapidaryRuntime SYMBOL_PREFIX)
set_source_files_properties(HostCode.cpp PROPERTIES
  COMPILE_DEFINITIONS "LAPIDARY_RUNTIME_PREFIX=\"${runtime_prefix}\"")

add_executable(lapidary-opt LapidaryOpt.cpp)
target_link_libraries(lapidary-opt PRIVATE LapidaryCompile)
target_precompile_headers(lapidary-opt REUSE_FROM LapidaryPrecompiled)

add_subdirectory(package)
add_subdirectory(commands)
