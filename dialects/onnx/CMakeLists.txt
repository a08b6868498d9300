add_library(LapidarySchemas STATIC
  schemas/Quantized.cpp
  schemas/Schemas.cpp
  schemas/Text.cpp
  schemas/Transformers.cpp)
target_link_libraries(LapidarySchemas PUBLIC LapidaryFlags LapidaryLibOnnx)

add_executable(lapidary-generate-onnx-ops GenerateOps.cpp)
target_link_libraries(lapidary-generate-onnx-ops PRIVATE LapidarySchemas)
set_target_properties(lapidary-generate-onnx-ops PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(ops ${CMAKE_CURRENT_BINARY_DIR}/OnnxOps.td)
set(contrib_ops ${CMAKE_CURRENT_BINARY_DIR}/ContribOps.td)
add_custom_command(OUTPUT ${ops} ${contrib_ops}
  COMMAND lapidary-generate-onnx-ops ${ops} ${contrib_ops}
  DEPENDS lapidary-generate-onnx-ops)

lapidary_tablegen(LapidaryOnnxBaseIncGen OnnxBase.td
  OnnxDialect.h.inc -gen-dialect-decls
  OnnxDialect.cpp.inc -gen-dialect-defs
  OnnxTypes.h.inc -gen-typedef-decls
  OnnxTypes.cpp.inc -gen-typedef-defs)
lapidary_tablegen(LapidaryOnnxIncGen ${ops}
  OnnxOps.h.inc -gen-op-decls
  OnnxOps.cpp.inc -gen-op-defs)
lapidary_tablegen(LapidaryContribIncGen ${contrib_ops}
  ContribOps.h.inc -gen-op-decls
  ContribOps.cpp.inc -gen-op-defs)
# One command writes both files, so the targets that read them must not race to run it.
add_dependencies(LapidaryOnnxIncGen LapidaryOnnxBaseIncGen LapidaryContribIncGen)

lapidary_library(LapidaryOnnx
  SOURCES
    ContribOps.cpp
    Dtype.cpp
    ElementTypes.cpp
    Locations.cpp
    OnnxDialect.cpp
    OnnxOps.cpp
    PackedElements.cpp
  DEPENDS LapidaryOnnxIncGen)
