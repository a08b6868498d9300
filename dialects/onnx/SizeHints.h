// The attribute that carries `--dim NAME=MIN..MAX` and `--typical` from the
// importer to the definitions of the symbols.

#ifndef LAPIDARY_DIALECTS_ONNX_SIZEHINTS_H
#define LAPIDARY_DIALECTS_ONNX_SIZEHINTS_H

#include "llvm/ADT/StringRef.h"

namespace lapidary::onnx {

/// Of a graph input: for names of its dimensions, the least and the greatest
/// size that a run may give them, as in `{batch = array<i64: 1, 8>}`.
inline constexpr llvm::StringLiteral rangesAttrName = "onnx.ranges";

/// Of a graph input: for names of its dimensions, the size to tune for, as in
/// `{batch = 2}`. It is within the range.
inline constexpr llvm::StringLiteral typicalAttrName = "onnx.typical";

} // namespace lapidary::onnx

#endif // LAPIDARY_DIALECTS_ONNX_SIZEHINTS_H
