list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
add_custom_command(OUTPUT Options.inc
  COMMAND llvm-tblgen -gen-opt-parser-defs ${includes} ${CMAKE_CURRENT_SOURCE_DIR}/Options.td
          -o Options.inc
  DEPENDS Options.td)
add_custom_target(LapidaryOptionsGen DEPENDS Options.inc)

lapidary_library(LapidaryCommands
  SOURCES
    Arguments.cpp
    BenchCommand.cpp
    CheckCommand.cpp
    Compilation.cpp
    CompileCommand.cpp
    Inputs.cpp
    LoadedModel.cpp
    NpyFile.cpp
    ProgressLine.cpp
    RunCommand.cpp
    TensorProtoFile.cpp
  LINKS LapidaryCompile LapidaryImport LapidaryPackage ONNX::onnx_proto
  DEPENDS LapidaryOptionsGen)

add_executable(lapidary Main.cpp)
target_link_libraries(lapidary PRIVATE LapidaryCommands)
target_precompile_headers(lapidary REUSE_FROM LapidaryPrecompiled)
target_compile_definitions(lapidary PRIVATE
  LAPIDARY_VERSION="${PROJECT_VERSION}" LAPIDARY_ONNX_VERSION="${ONNX_VERSION}")
