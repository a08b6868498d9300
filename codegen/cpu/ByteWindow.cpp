#include "codegen/cpu/ByteWindow.h"

#include "codegen/cpu/Instructions.h"
#include "dialects/nn/Factor.h"

namespace lapidary::cpu {

/// The taps of a line: the last loop of `dot` that has several.
static int64_t countTaps(nn::ReduceOp dot) {
  for (const Expr &extent : llvm::reverse(dot.getExtents()))
    if (extent != 1)
      return extent.getOffset();
  return 1;
}

target::DotAttr findWindowRow(nn::ReduceOp reduce,
                              target::VariantAttr variant) {
  // The window is unrolled whole.
  constexpr int64_t mostTerms = 49, fewestLines = 3;
  auto factors = nn::getStoredFactors(reduce);
  int64_t terms = product(reduce.getExtents()).getConstant().value_or(0);
  if (!factors || terms == 0 || terms > mostTerms ||
      terms < fewestLines * countTaps(reduce) ||
      !factors->first.type.isInteger(8) || !factors->second.type.isInteger(8) ||
      !reduce.getType().isInteger(32))
    return {};
  // A row for bytes with no feature of its own takes the words apart again.
  for (target::DotAttr row : variant.getDots())
    if (row.getLhs() == factors->first.type &&
        row.getRhs() == factors->second.type && row.getRows() == 1 &&
        !row.getFeature().empty())
      return row;
  return findWordRow(variant);
}

void sumByteWindows(Emitter &e, nn::ReduceOp dot, target::DotAttr row,
                    MutableArrayRef<Point> points, const Index &assumed) {
  auto [inputs, weights] = *nn::getStoredFactors(dot);
  int64_t taps = countTaps(dot),
          lines = product(dot.getExtents()).getOffset() / taps;
  int64_t bits = row.getLhs().getIntOrFloatBitWidth();
  // LLVM keeps one of the words that are equal.
  auto getWord = [&](const nn::StoredFactor &factor, const Point &point,
                     int64_t firstLine, int64_t tap) {
    std::optional<Scalar> word;
    for (int64_t slot :
         llvm::seq(std::min(row.getDepth(), lines - firstLine))) {
      Point inner = point;
      inner.index.append(
          delinearize((firstLine + slot) * taps + tap, dot.getExtents()));
      inner.assumed = assumed;
      Scalar byte(e, e.splat(e.get(nn::LoadOp(factor.load), inner), point),
                  factor.type.isUnsignedInteger());
      Scalar placed = (byte.to(e.getI32Type()) & llvm::maxUIntN(bits))
                      << bits * slot;
      word = word ? *word | placed : placed;
    }
    return resize(e, *word, row.getColumns());
  };
  for (Point &point : points) {
    e.getCaptured(dot, point);
    Scalar sum = resize(e, e.getIdentity(dot), row.getColumns());
    for (int64_t line = 0; line < lines; line += row.getDepth())
      for (int64_t tap : llvm::seq(taps)) {
        Scalar lhs = getWord(inputs, point, line, tap);
        sum = e.cpu.backend.emitDot(row, sum, lhs,
                                    getWord(weights, point, line, tap));
      }
    point.values[dot] = resize(e, sum, point.lanes);
  }
}

} // namespace lapidary::cpu
