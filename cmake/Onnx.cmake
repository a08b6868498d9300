# Builds LapidaryLibOnnx: ONNX's messages, schemas, text parser and type inference.
#
# They come from the C++ sources in the `onnx` Python package. It is released before any build of
# libonnx, and the tests take their cases from it, so the two cannot disagree.

set(ONNX_VERSION 1.24.0)

find_package(Python REQUIRED COMPONENTS Interpreter)
find_path(LAPIDARY_ONNX_PACKAGES onnx-${ONNX_VERSION}.dist-info/METADATA
  HINTS ${Python_SITEARCH} NO_DEFAULT_PATH REQUIRED
  DOC "The folder into which pip installed onnx ${ONNX_VERSION}")
set(package ${LAPIDARY_ONNX_PACKAGES}/onnx)
set(generated ${PROJECT_BINARY_DIR}/libonnx)

# The package asks for protobuf's lite runtime, which has no reflection.
foreach(name onnx-ml onnx-operators-ml onnx-data)
  file(READ ${package}/${name}.proto text)
  string(REPLACE "option optimize_for = LITE_RUNTIME;" "" text "${text}")
  file(CONFIGURE OUTPUT ${generated}/onnx/${name}.proto CONTENT "${text}" @ONLY)
  list(APPEND protos ${generated}/onnx/${name}.proto)
  list(APPEND messages ${generated}/onnx/${name}.pb.cc ${generated}/onnx/${name}.pb.h)
endforeach()
add_custom_command(OUTPUT ${messages}
  COMMAND protobuf::protoc -I${generated} --cpp_out=${generated} ${protos}
  DEPENDS ${protos})

file(GLOB_RECURSE sources ${package}/*.cc)
list(REMOVE_ITEM sources ${package}/cpp2py_export.cc)
add_library(LapidaryLibOnnx STATIC ${messages} ${sources})
target_include_directories(LapidaryLibOnnx SYSTEM PUBLIC ${generated} ${LAPIDARY_ONNX_PACKAGES})
target_compile_definitions(LapidaryLibOnnx PUBLIC ONNX_NAMESPACE=onnx ONNX_ML=1
  PRIVATE NDEBUG __ONNX_NO_DOC_STRINGS)
target_compile_options(LapidaryLibOnnx PRIVATE -w)
target_precompile_headers(LapidaryLibOnnx PRIVATE <onnx/defs/schema.h>)
target_link_libraries(LapidaryLibOnnx PUBLIC protobuf::libprotobuf)
