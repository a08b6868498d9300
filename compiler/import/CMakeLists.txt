lapidary_library(LapidaryImport
  SOURCES
    ../Diagnostics.cpp
    Constants.cpp
    ExternalData.cpp
    Importer.cpp
    InputShapes.cpp
    ModelReader.cpp
    NodeBuilder.cpp
    NodeChecker.cpp
    NodeImporter.cpp
    Rejection.cpp
    Schemas.cpp
    Scope.cpp
    TensorData.cpp
    Upgrades.cpp
  LINKS LapidaryOnnx ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf
  DEPENDS LapidaryOnnxIncGen
  PRECOMPILE <onnx/defs/schema.h>)
