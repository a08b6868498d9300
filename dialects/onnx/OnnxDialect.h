#ifndef LAPIDARY_DIALECTS_ONNX_ONNXDIALECT_H
#define LAPIDARY_DIALECTS_ONNX_ONNXDIALECT_H

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"

#include <atomic>

#include "dialects/onnx/OnnxDialect.h.inc"

namespace lapidary::onnx {

/// The most elements that a constant holds in MLIR's attribute storage, which
/// is never freed. Shapes, axes and pads fit; weights do not.
inline constexpr int64_t maxInlineElements = 64;

/// Makes the value of an `onnx.Constant` from its elements, of which a bool
/// takes one byte. A small one is copied into a `DenseElementsAttr`; any other
/// becomes a `DenseResourceElementsAttr` that takes `bytes` over.
mlir::ElementsAttr getConstantValue(mlir::RankedTensorType type,
                                    mlir::AsmResourceBlob bytes);

} // namespace lapidary::onnx

#endif // LAPIDARY_DIALECTS_ONNX_ONNXDIALECT_H
