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
    ExternLibrary.cpp
    LoadedModel.cpp
    ModelLibrary.cpp
    NpyFile.cpp
    NpzFile.cpp
    OperatorTables.cpp
    OpsCommand.cpp
    ProgressLine.cpp
    ProtoReader.cpp
    ProtoWriter.cpp
    RunCommand.cpp
    Session.cpp
    StateSuggestions.cpp
    ValueFiles.cpp
    VerifyCommand.cpp
    bench/Machine.cpp
    bench/Profile.cpp
    bench/Tables.cpp
    bench/Timing.cpp
    bench/Trace.cpp
    precision/Effects.cpp
    precision/Errors.cpp
    precision/Inspection.cpp
    precision/Narrowing.cpp
    precision/Plan.cpp
    precision/Request.cpp
    precision/Samples.cpp
    precision/Search.cpp
    precision/Survey.cpp
    precision/Tap.cpp
    precision/TrialBuild.cpp
    seed/SeededValues.cpp
    seed/Seeding.cpp
    seed/SizeRules.cpp
    seed/SizeSolver.cpp
    verify/Builds.cpp
    verify/Descent.cpp
    verify/Diagnosis.cpp
    verify/Difference.cpp
    verify/Elements.cpp
    verify/Evidence.cpp
    verify/ModelGraph.cpp
    verify/Openings.cpp
    verify/Operators.cpp
    verify/Repetition.cpp
    verify/Report.cpp
    verify/Search.cpp
  LINKS LapidaryCompile LapidaryImport LapidaryPackage ZLIB::ZLIB
  DEPENDS LapidaryOptionsGen)

add_executable(lapidary Main.cpp)
target_link_libraries(lapidary PRIVATE LapidaryCommands LapidaryQuickStart)
# The Python API keys its cache by this digest.
target_link_options(lapidary PRIVATE LINKER:--build-id)
target_precompile_headers(lapidary REUSE_FROM LapidaryPrecompiled)
target_compile_definitions(lapidary PRIVATE
  LAPIDARY_VERSION="${PROJECT_VERSION}" LAPIDARY_ONNX_VERSION="${ONNX_VERSION}")
