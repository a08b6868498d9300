lapidary_library(LapidaryImport
  SOURCES
    ../Locations.cpp
    Calls.cpp
    Catalog.cpp
    Constants.cpp
    ExternalData.cpp
    Externs.cpp
    Float64.cpp
    Importer.cpp
    Inference.cpp
    Initializers.cpp
    InputShapes.cpp
    ModelReader.cpp
    NodeBuilder.cpp
    NodeChecker.cpp
    NodeImporter.cpp
    Regions.cpp
    Rejection.cpp
    Routes.cpp
    Schemas.cpp
    Scope.cpp
    Signatures.cpp
    Subgraphs.cpp
    TensorData.cpp
    Types.cpp
    gradients/Gradient.cpp
    gradients/Rules.cpp
    upgrades/Meanings.cpp
    upgrades/Resize.cpp
    upgrades/Retired.cpp
    upgrades/Rewriter.cpp
    upgrades/Scan.cpp
    upgrades/Spellings.cpp
    upgrades/Upgrades.cpp
  LINKS LapidaryNN LapidaryOnnx LapidarySchemas
  DEPENDS LapidaryOnnxIncGen
  PRECOMPILE <onnx/defs/schema.h>)
