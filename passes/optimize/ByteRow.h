#ifndef LAPIDARY_PASSES_OPTIMIZE_BYTEROW_H
#define LAPIDARY_PASSES_OPTIMIZE_BYTEROW_H

#include "dialects/target/Target.h"

#include "mlir/IR/Builders.h"

namespace lapidary {

/// The bytes that the machine multiplies.
struct ByteRow {
  mlir::Type lhs, rhs;
};

inline ByteRow findByteRow(mlir::ModuleOp module) {
  mlir::Builder b(module);
  for (target::DotAttr row : target::getMachine(module).getDots(b.getI32Type()))
    if (row.getLhs().isInteger(8) && row.getRhs().isInteger(8))
      return {row.getLhs(), row.getRhs()};
  // Bytes are worth their size alone. In these types, activations after a ReLU
  // and symmetric weights have no zero point.
  return {b.getIntegerType(8, /*isSigned=*/false), b.getI8Type()};
}

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_BYTEROW_H
