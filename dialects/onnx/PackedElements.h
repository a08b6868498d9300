// ONNX packs elements of 6, 4 and 2 bits end to end, from the low bits of each
// byte up. Unpacked, each has the low bits of a byte, whose others are 0.

#ifndef LAPIDARY_DIALECTS_ONNX_PACKEDELEMENTS_H
#define LAPIDARY_DIALECTS_ONNX_PACKEDELEMENTS_H

#include "mlir/IR/AsmState.h"

namespace lapidary {

/// It overflows for no `count`.
inline int64_t countPackedBytes(int64_t count, int64_t bits) {
  return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

mlir::AsmResourceBlob packElements(llvm::ArrayRef<char> elements, int64_t bits);
mlir::AsmResourceBlob unpackElements(llvm::ArrayRef<char> packed, int64_t count,
                                     int64_t bits);

} // namespace lapidary

#endif // LAPIDARY_DIALECTS_ONNX_PACKEDELEMENTS_H
