#ifndef LAPIDARY_DIALECTS_NN_FACTOR_H
#define LAPIDARY_DIALECTS_NN_FACTOR_H

#include "dialects/nn/NNOps.h"

namespace lapidary::nn {

/// A factor of a `dot` that is one element of a tensor, at most widened. An
/// instruction can take it as it lies in memory.
struct StoredFactor {
  static std::optional<StoredFactor> match(Value factor) {
    Operation *op = factor.getDefiningOp();
    bool isWidened = isa<arith::ExtSIOp, arith::ExtUIOp>(op);
    auto load = isWidened ? op->getOperand(0).getDefiningOp<LoadOp>()
                          : dyn_cast<LoadOp>(op);
    if (!load || !load.getVariables().empty())
      return std::nullopt;
    Type type = getElementType(load.getSource());
    if (isWidened)
      type = IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth(),
                              isa<arith::ExtUIOp>(op) ? IntegerType::Unsigned
                                                      : IntegerType::Signless);
    return StoredFactor{load, type};
  }

  LoadOp load;
  /// The element type, with the signedness that the widening gives it.
  Type type;
};

/// The two factors of `dot`, if both are stored ones.
inline std::optional<std::pair<StoredFactor, StoredFactor>>
getStoredFactors(ReduceOp dot) {
  if (!dot || !dot.isDot() || dot.getExtents().empty())
    return std::nullopt;
  auto lhs = StoredFactor::match(dot.getYielded()[0]),
       rhs = StoredFactor::match(dot.getYielded()[1]);
  return lhs && rhs ? std::optional(std::pair(*lhs, *rhs)) : std::nullopt;
}

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_FACTOR_H
