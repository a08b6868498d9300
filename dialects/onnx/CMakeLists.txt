add_executable(lapidary-generate-onnx-ops GenerateOps.cpp)
target_link_libraries(lapidary-generate-onnx-ops PRIVATE
  LapidaryFlags ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
set_target_properties(lapidary-generate-onnx-ops PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(ops ${CMAKE_CURRENT_BINARY_DIR}/OnnxOps.td)
add_custom_command(OUTPUT ${ops}
  COMMAND lapidary-generate-onnx-ops ${ops}
  DEPENDS lapidary-generate-onnx-ops)

lapidary_tablegen(LapidaryOnnxIncGen ${ops}
  OnnxDialect.h.inc -gen-dialect-decls
  OnnxDialect.cpp.inc -gen-dialect-defs
  OnnxOps.h.inc -gen-op-decls
  OnnxOps.cpp.inc -gen-op-defs)

lapidary_library(LapidaryOnnx
  SOURCES ElementTypes.cpp OnnxDialect.cpp OnnxOps.cpp
  DEPENDS LapidaryOnnxIncGen)
