#ifndef LAPIDARY_DIALECTS_TARGET_TARGET_H
#define LAPIDARY_DIALECTS_TARGET_TARGET_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"

namespace lapidary::target {

/// The sums that an innermost loop keeps in registers.
struct Tile {
  int64_t rows = 0, vectors = 0;

  friend bool operator==(const Tile &, const Tile &) = default;
  friend llvm::hash_code hash_value(const Tile &tile) {
    return llvm::hash_combine(tile.rows, tile.vectors);
  }
};

} // namespace lapidary::target

#include "dialects/target/TargetDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/target/TargetAttributes.h.inc"

namespace lapidary::target {

/// The fastest row of `variant` for two factors of the type `weight`, or the
/// plain one for no type; else null.
DotAttr findFastestRow(VariantAttr variant, mlir::Type weight = {});
/// The fastest row for int16, if it beats the plain one; else null.
DotAttr findWordRow(VariantAttr variant);

/// The description on the module that is or holds `op`, or null.
MachineAttr getMachine(mlir::Operation *op);

} // namespace lapidary::target

#endif // LAPIDARY_DIALECTS_TARGET_TARGET_H
