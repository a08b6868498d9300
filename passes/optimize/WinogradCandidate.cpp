#include "passes/optimize/WinogradCandidate.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Factor.h"
#include "dialects/nn/Precision.h"
#include "dialects/nn/Storage.h"
#include "dialects/target/Target.h"
#include "passes/optimize/ExactWinograd.h"
#include "passes/plan/Placement.h"

namespace lapidary {

using namespace nn;

/// Whether `load` depends on the loops `position` and `tap` only by their sum.
static bool slides(LoadOp load, unsigned position, unsigned tap) {
  bool isAlike = usesLoop(load, tap);
  forEachExpr(load, [&](const Expr &expr) {
    isAlike &=
        expr.getStride(tap) && expr.getStride(tap) == expr.getStride(position);
  });
  return isAlike;
}

/// Whether the factors are floats that are padded with zeros, or bytes. These
/// may be padded with a zero point, for all or for each image.
static bool suitsTransforms(ReduceOp dot, const StoredFactor &image,
                            const StoredFactor &filter) {
  LoadOp load = image.load;
  Value padding = load.getPadding();
  if (image.type == filter.type && (image.type.isF32() || image.type.isF16()))
    return !padding || matchPattern(padding, m_PosZeroFloat());
  if (!image.type.isInteger(8) || !filter.type.isSignlessInteger(8) ||
      image.type != getElementType(load.getSource()) ||
      filter.type != getElementType(LoadOp(filter.load).getSource()) ||
      !dot.getType().isInteger(32) ||
      !isAtMost(dot.getExtents().back(), exact::mostChannels))
    return false;
  if (!padding || matchPattern(padding, m_Constant()))
    return true;
  auto zeroPoint = padding.getDefiningOp<LoadOp>();
  return zeroPoint && zeroPoint.getNumOperands() == 1;
}

/// Whether most tiles would fail their check. Only the time depends on the
/// answer.
static bool wouldMostlyFail(Value filter) {
  auto literal = skipReshapes(filter).getDefiningOp<ConstantOp>();
  return literal && hasManyRoundWeights(literal.getValue());
}

std::optional<WinogradCandidate>
WinogradCandidate::match(MapOp map, const DenseSet<Value> &constants) {
  WinogradCandidate found;
  found.map = map;
  ReduceOp dot = found.dot = findDot(map);
  unsigned rank = map.getShape().size();
  if (!dot || rank < 3 || collect<ReduceOp>(map).size() != 1 ||
      dot.getExtents().size() < 3 || dot.getExtents().size() > 4 ||
      dot.getExtents().take_back(3).drop_back() != ArrayRef<Expr>{taps, taps})
    return std::nullopt;
  auto factors = getStoredFactors(dot);
  if (!factors || !suitsTransforms(dot, factors->first, factors->second))
    return std::nullopt;
  LoadOp image = found.image = factors->first.load;
  LoadOp filter = found.filter = factors->second.load;
  if (usesLoop(image, rank - 1) || filter.getPadding() ||
      !constants.contains(filter.getSource()) ||
      !product(found.getTerms()).getConstant() ||
      !found.getFeatures().getConstant())
    return std::nullopt;

  auto loops = llvm::seq(rank - 1);
  auto findSliding = [&](unsigned tap) -> std::optional<unsigned> {
    auto along = llvm::find_if(
        loops, [&](unsigned loop) { return slides(image, loop, tap); });
    return along == loops.end() ? std::nullopt : std::optional(*along);
  };
  if (dot.getExtents().size() > 3) {
    found.time = findSliding(rank);
    if (!found.time || dot.getType().isInteger())
      return std::nullopt;
  }
  for (auto [axis, position] : llvm::enumerate(found.space)) {
    std::optional<unsigned> along =
        findSliding(rank + axis + (found.time ? 1 : 0));
    if (!along)
      return std::nullopt;
    position = *along;
    // One zero point must serve a whole tile.
    if (Value padding = image.getPadding())
      for (size_t loop : {size_t{position}, rank + axis, size_t{rank - 1}})
        if (getLoopsUsed(padding).test(loop))
          return std::nullopt;
  }
  found.form = dot.getType().isInteger()           ? Exact
               : dot->hasAttr(approximateAttrName) ? Unchecked
                                                   : Checked;
  if (llvm::any_of(loops,
                   [&](unsigned loop) { return usesLoop(filter, loop); }) ||
      (found.form == Checked && wouldMostlyFail(filter.getSource())))
    return std::nullopt;
  return found;
}

Shape WinogradCandidate::getTiles(const Winograd &winograd,
                                  const Expr &channels) const {
  Shape tiles(map.getShape());
  for (unsigned loop : space)
    tiles[loop] = ceilDiv(tiles[loop], winograd.countOutputs());
  tiles.back() = channels;
  return tiles;
}

Type WinogradCandidate::getFactorType(bool isTransformed) const {
  return form == Exact
             ? IntegerType::get(dot.getContext(), isTransformed ? 16 : 8)
             : dot.getType();
}

static double estimate(const Sizes &sizes, const Expr &size) {
  return static_cast<double>(sizes.getTypical(size));
}

double WinogradCandidate::estimateTime(const std::optional<Winograd> &winograd,
                                       const Sizes &sizes, bool isAlone) const {
  int64_t planes = winograd ? countPlanes(*winograd) : taps * taps;
  Shape tiles =
      winograd ? getTiles(*winograd, 1) : Shape(map.getShape().drop_back());
  for (auto [loop, extent] : llvm::enumerate(tiles))
    if (isAlone && !llvm::is_contained(space, loop) && time != loop)
      extent = sizes.getSmallest(extent);
  double rows = estimate(sizes, product(tiles));
  double weights =
      estimate(sizes, product(getTerms()) * getFeatures() * planes);
  // The weights come from memory while the core multiplies, and the transformed
  // tiles go through the last cache.
  target::MachineAttr machine = target::getMachine(map);
  target::RatesAttr rates = machine.getRates();
  // Those rates are for float32.
  Type factor = getFactorType(winograd.has_value());
  double size = estimate(sizes, getStorageSize(factor)) / sizeof(float);
  target::VariantAttr best = machine.getVariants().back();
  target::DotAttr row = findFastestRow(best, form == Exact ? factor : Type());
  if (!row)
    return INFINITY;
  double rate = estimate(sizes, rates.getMultiplyAdds() * row.getRate()) /
                estimate(sizes, findFastestRow(best).getRate());
  double products =
      std::hypot(rows * weights / rate,
                 weights * size / estimate(sizes, rates.getWeightsRead()));
  // A vector of channels takes as long however few of them there are.
  int64_t lanes = machine.getPanelWidth();
  double vectors = size * estimate(sizes, ceilDiv(getDepth(), lanes)) +
                   estimate(sizes, ceilDiv(getFeatures(), lanes));
  double moved = rows * vectors * estimate(sizes, 2 * lanes * planes);
  return winograd ? products + moved / estimate(sizes, rates.getValuesMoved())
                  : products;
}

std::optional<Winograd> WinogradCandidate::choose(double price,
                                                  const Sizes &sizes,
                                                  bool isLarge) const {
  // The share of its time that a large model's layer must save, for each copy
  // of its weights that it then reads.
  constexpr double savingPerCopy = 0.125;
  // The plain form wins a close race, the more so where tiles may fail a check.
  double handicap = form == Exact ? 0.9 : 0.85;
  double plain = estimateTime(std::nullopt, sizes), least = plain;
  std::optional<Winograd> best;
  for (int64_t outputs : {2, 4}) {
    if (form == Exact && outputs != exact::outputs)
      continue;
    Winograd winograd(outputs);
    // A dynamic batch is only guessed to be large, and a small one waits for
    // the weights.
    double copies = estimate(sizes, countPlanes(winograd)) / (taps * taps);
    if (isLarge && estimateTime(winograd, sizes, /*isAlone=*/true) >
                       (1 - savingPerCopy * copies) *
                           estimateTime(std::nullopt, sizes, /*isAlone=*/true))
      continue;
    // Plain floats stay in the file, but only a tile that fails reads them.
    int64_t added =
        countPlanes(winograd) * getStorageSize(getFactorType(true)) -
        taps * taps *
            getStorageSize(getElementType(LoadOp(filter).getSource()));
    double own = estimateTime(winograd, sizes);
    double cost = own + price * estimate(sizes, product(getTerms()) *
                                                    getFeatures() * added);
    if (own < handicap * plain && cost < least) {
      least = cost;
      best = winograd;
    }
  }
  return best;
}

static double countWeightBytes(Operation *function) {
  double bytes = 0;
  for (ConstantOp constant : collect<ConstantOp>(function))
    bytes += static_cast<double>(countBytes(constant).getOffset());
  return bytes;
}

bool isLargeModel(Operation *function) {
  return countWeightBytes(function) > 128 << 20;
}

double getPriceOfMemory(Operation *function, const Sizes &sizes) {
  // A model may grow by 24% for each 1% of its time, and a small one by more.
  constexpr double growthPerSaving = 24, smallModel = 64 << 20;
  double time = 0;
  for (ReduceOp reduce : collect<ReduceOp>(function))
    time +=
        estimate(sizes, product(getLoopExtents(&reduce.getBody()->back()))) /
        estimate(sizes,
                 target::getMachine(function).getRates().getMultiplyAdds());
  return time / std::max(countWeightBytes(function), smallModel) /
         growthPerSaving;
}

} // namespace lapidary
