add_subdirectory(import)

lapidary_tablegen(LapidaryBackendPassesIncGen BackendPasses.td
  BackendPasses.h.inc "-gen-pass-decls -name=Backend")

lapidary_library(LapidaryCompile
  SOURCES
    BackendPasses.cpp
    Backends.cpp
    Compile.cpp
    Description.cpp
    Diagnostics.cpp
    HostCode.cpp
    Pipeline.cpp
    PortParts.cpp
    Steps.cpp
  LINKS LapidaryArm LapidaryCuda LapidaryImport LapidaryLegalize LapidaryPasses LapidaryX86
  DEPENDS LapidaryBackendPassesIncGen)
get_target_property(runtime_prefix LapidaryRuntime SYMBOL_PREFIX)
set_source_files_properties(HostCode.cpp PROPERTIES
  COMPILE_DEFINITIONS "LAPIDARY_RUNTIME_PREFIX=\"${runtime_prefix}\"")

add_executable(lapidary-opt LapidaryOpt.cpp)
target_link_libraries(lapidary-opt PRIVATE LapidaryQuickStart LapidaryCompile)
target_precompile_headers(lapidary-opt REUSE_FROM LapidaryPrecompiled)

add_subdirectory(package)
add_subdirectory(commands)
