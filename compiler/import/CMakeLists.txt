lapidary_library(LapidaryImport
  SOURCES
    Calls.cpp
    Catalog.cpp
    Externs.cpp
    Float64.cpp
    Importer.cpp
    Initializers.cpp
    InputShapes.cpp
    NodeChecker.cpp
    NodeImporter.cpp
    Regions.cpp
    Routes.cpp
    Signatures.cpp
    gradients/Gradient.cpp
    gradients/Rules.cpp
    model/Constants.cpp
    model/ExternalData.cpp
    model/ModelReader.cpp
    model/Rejection.cpp
    model/TensorData.cpp
    model/Types.cpp
    nodes/Inference.cpp
    nodes/NodeBuilder.cpp
    nodes/RetiredSchemas.cpp
    nodes/Rewriter.cpp
    nodes/Schemas.cpp
    nodes/Scope.cpp
    nodes/Subgraphs.cpp
    upgrades/Meanings.cpp
    upgrades/Resize.cpp
    upgrades/Retired.cpp
    upgrades/Scan.cpp
    upgrades/Spellings.cpp
    upgrades/Upgrades.cpp
  LINKS LapidaryNN LapidaryOnnx LapidarySchemas
  DEPENDS LapidaryOnnxIncGen
  PRECOMPILE <onnx/defs/schema.h>)
