// When a back end may leave some of a reduction's work undone.

#ifndef LAPIDARY_DIALECTS_NN_DEMAND_H
#define LAPIDARY_DIALECTS_NN_DEMAND_H

#include "dialects/nn/Formula.h"

namespace lapidary::nn {

/// On a `dot` of floats: no factor that meets padding is infinite or NaN, so
/// the products with zeros of padding may be left out.
constexpr StringLiteral skipsPaddingAttrName = "nn.skips_padding";

/// On a `dot` of bfloat16: each second factor is 0, or has at least this
/// exponent. The product of two such numbers has no bit that is subnormal.
constexpr StringLiteral noTinyWeightsAttrName = "nn.no_tiny_weights";
constexpr int leastUsualExponent = -56;

/// On a `dot` of bytes: the second factors of each pair along the innermost
/// loop sum to at most 128 in magnitude, as those of 7 bits do.
constexpr StringLiteral smallPairsAttrName = "nn.small_pairs";

/// The condition on which the result of `reduce` is wanted, if its one use is
/// to be selected by that, and it has no other effect. Else null.
inline Value getDemand(ReduceOp reduce) {
  auto choice = reduce->hasOneUse()
                    ? dyn_cast<arith::SelectOp>(*reduce->user_begin())
                    : nullptr;
  if (!choice || choice.getTrueValue() != reduce ||
      !collect<ReadOp>(reduce).empty() ||
      !collect<CheckIndexOp>(reduce).empty())
    return {};
  Operation *condition = choice.getCondition().getDefiningOp();
  return condition->getBlock() == reduce->getBlock() &&
                 condition->isBeforeInBlock(reduce)
             ? choice.getCondition()
             : Value();
}

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_DEMAND_H
