// Attributes that mark an op whose old form means what its newest cannot say.

#ifndef LAPIDARY_DIALECTS_ONNX_OLDFORMS_H
#define LAPIDARY_DIALECTS_ONNX_OLDFORMS_H

#include "llvm/ADT/StringRef.h"

namespace lapidary::onnx {

/// Of an AveragePool: it divides by the size of its whole window, also where
/// that reaches beyond the padding.
inline constexpr llvm::StringLiteral wholeWindowAttrName = "onnx.whole_window";

} // namespace lapidary::onnx

#endif // LAPIDARY_DIALECTS_ONNX_OLDFORMS_H
