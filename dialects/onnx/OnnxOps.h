#ifndef LAPIDARY_DIALECTS_ONNX_ONNXOPS_H
#define LAPIDARY_DIALECTS_ONNX_ONNXOPS_H

#include "dialects/onnx/OnnxDialect.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

#define GET_OP_CLASSES
#include "dialects/onnx/OnnxOps.h.inc"

#endif // LAPIDARY_DIALECTS_ONNX_ONNXOPS_H
