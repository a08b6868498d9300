// A mask is any formula of a score, so nothing here knows what is causal or a
// window. A block of keys is skipped if the formula gives weights of 0 at both
// ends of the range that its products can have, and its values are finite. The
// result is then the same as if it had been computed, for NaN too.

#include "codegen/cpu/AttentionTask.h"
#include "dialects/nn/Exp.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

namespace {

/// How the values of an `attend` depend on its `dot`.
struct Dependence {
  explicit Dependence(nn::Attention parts);

  DenseSet<Value> dependent;
  /// Those that need not only rise, or only fall, with the product.
  SmallVector<Value> irregular;
};

} // namespace

Dependence::Dependence(nn::Attention parts) : dependent{parts.dot} {
  auto depends = [&](Value value) { return dependent.contains(value); };
  for (Operation &op : parts.attend.getBody()->without_terminator()) {
    int64_t count = llvm::count_if(op.getOperands(), depends);
    if (count == 0)
      continue;
    Value result = op.getResult(0);
    dependent.insert(result);
    bool isMonotone =
        isa<arith::SelectOp>(op) ? !depends(op.getOperand(0))
        : isa<arith::DivFOp>(op)
            ? !depends(op.getOperand(1))
            : count == 1 && isa<arith::AddFOp, arith::SubFOp, arith::MulFOp,
                                arith::NegFOp, nn::RoundOp>(op);
    // An integer or a flag counts where it becomes a float again.
    if (!isMonotone && isa<FloatType>(result.getType()))
      irregular.push_back(result);
  }
}

bool AttentionTask::mayHide() {
  Dependence dependence(form);
  return !isAtMost(form.keys, blockKeys) &&
         llvm::any_of(
             form.attend.getBody()->without_terminator(), [&](Operation &op) {
               Value value = op.getResult(0);
               return !dependence.dependent.contains(value) &&
                      value != form.value && isa<nn::LoadOp, nn::IndexOp>(op) &&
                      nn::getLoopsUsed(value).test(form.position) &&
                      !nn::getLoopsUsed(value).test(form.position - 1);
             });
}

/// The bits of the larger magnitude, which are those of NaN if either is.
static Value joinMagnitudes(Value bits, Scalar x) {
  Scalar magnitude = abs(x).bitsAs(x.getBuilder().getI32Type());
  return bits ? max(magnitude, magnitude.with(bits)) : magnitude;
}

Scalar AttentionTask::findLargest(
    const Expr &count, int64_t width,
    function_ref<Scalar(const Expr &, int64_t)> getPart) {
  Values bits =
      e.loop(count, joinMagnitudes({}, fill(0, lanes)),
             [&](const Expr &i, ValueRange before) {
               Value own;
               for (int64_t done = 0; done < width; done += lanes)
                 own = joinMagnitudes(own, getPart(i, done));
               return Values{max(Scalar(e, own), Scalar(e, before[0]))};
             });
  return e.joinLanes(nn::Combiner::Max, bits.front()).bitsAs(real);
}

Scalar AttentionTask::findLargest(Value factor, const KeyBlock &block) {
  Point row = locate(0);
  if (factor != form.key || !hasTransposedKeys())
    return findLargest(block.count,
                       factor == form.value ? form.columns : form.depth,
                       [&](const Expr &i, int64_t first) {
                         return getVector(factor, row, block.first + i, first);
                       });
  Value none = joinMagnitudes({}, fill(0, block.width));
  Values bits = e.loop(form.depth, none, [&](const Expr &k, ValueRange before) {
    Point point = spreadKeys(row, block, /*masked=*/true);
    point.index.push_back(k);
    return Values{joinMagnitudes(before[0], e.get(factor, point))};
  });
  return e.joinLanes(nn::Combiner::Max, bits.front()).bitsAs(real);
}

Scalar AttentionTask::isHidden(const KeyBlock &block) {
  if (maskKeys == block.width)
    return isPieceHidden(block);
  Value yes = Scalar::integer(e, e.getI1Type(), 1);
  Values hidden = e.loop(ceilDiv(block.count, maskKeys), yes,
                         [&](const Expr &number, ValueRange before) {
                           return e.when(isSet({e, before[0]}), before, [&] {
                             return Values{isPieceHidden(getPiece(
                                 block.first, block.count, number, maskKeys))};
                           });
                         });
  return {e, hidden.front()};
}

Scalar AttentionTask::isPieceHidden(const KeyBlock &block) {
  Dependence dependence(form);
  auto hides = [&](const Expr &row, ValueRange products) {
    // The margin covers the rounding of the sum, at any magnitude.
    Scalar reference = getReference(row);
    Scalar limit = reference + (lowestExponent - 1 - abs(reference) * 0x1p-22);
    Scalar shows = Scalar::integer(e, e.getI1Type(), 0);
    for (Value value : score(row, block, products, dependence.irregular))
      shows = !(Scalar(e, value) <= limit) | shows;
    return !any(shows);
  };
  // Most blocks that are not hidden show it in their first or their last row.
  Value yes = Scalar::integer(e, e.getI1Type(), 1),
        no = Scalar::integer(e, e.getI1Type(), 0);
  Scalar mayBe(e, e.loop(2, yes, [&](const Expr &end, ValueRange before) {
                     return Values{Scalar(e, before[0]) &
                                   hides(end * (rowCount - 1),
                                         fill(0, block.width).getValue())};
                   }).front());
  Values hidden = e.when(isSet(mayBe), no, [&] {
    // Twice the exact bound covers the roundings.
    Scalar bound =
        boundQueries() * findLargest(form.key, block) * (2 * form.depth);
    Value areFinite =
        (bound < INFINITY) & (findLargest(form.value, block) < INFINITY);
    Point wide{.lanes = block.width};
    Values ends = {e.splat(-bound, wide), e.splat(bound, wide)};
    return e.loop(rowCount, areFinite, [&](const Expr &row, ValueRange before) {
      return Values{Scalar(e, before[0]) & hides(row, ends)};
    });
  });
  return {e, hidden.front()};
}

} // namespace lapidary::cpu
