#ifndef LAPIDARY_PASSES_OPTIMIZE_WINOGRADCANDIDATE_H
#define LAPIDARY_PASSES_OPTIMIZE_WINOGRADCANDIDATE_H

#include "dialects/nn/Formula.h"
#include "dialects/nn/Sizes.h"
#include "passes/optimize/WinogradCheck.h"

namespace lapidary {

/// A map whose `dot` slides a constant filter of 3x3 taps over an
/// image, one pixel at a time. A filter of floats may also slide over frames,
/// each of which is transformed once.
struct WinogradCandidate {
  static constexpr int64_t taps = 3;
  /// Floats with `WinogradCheck.h` or without, or bytes by `ExactWinograd.h`.
  enum Form : uint8_t { Checked, Unchecked, Exact };

  static std::optional<WinogradCandidate>
  match(nn::MapOp map, const DenseSet<Value> &constants);

  /// The best tiles, given that a byte of weights is worth `price` in time.
  /// In a model that `isLarge`, they must also save in step with their growth.
  std::optional<Winograd> choose(double price, const nn::Sizes &sizes,
                                 bool isLarge = false) const;
  /// In nanoseconds on one core: with `winograd`, or else as it is. With
  /// `isAlone` the batch is the least that it may be, and not the typical.
  double estimateTime(const std::optional<Winograd> &winograd,
                      const nn::Sizes &sizes, bool isAlone = false) const;

  /// How many products a tile takes for each channel and feature: a square of
  /// them, and those of its check.
  int64_t countPlanes(const Winograd &winograd) const {
    return winograd.countProducts() * winograd.countProducts() +
           (form == Checked ? Bounds::count : 0);
  }
  /// The map's shape, with tiles in place of pixels.
  Shape getTiles(const Winograd &winograd, const Expr &channels) const;
  /// The element type of the factors, before or after their transforms.
  Type getFactorType(bool isTransformed) const;
  Expr getDepth() const { return dot.getExtents().back(); }
  /// The loops of the `dot` that its products keep: any frames, and the depth.
  Shape getTerms() const {
    return join({dot.getExtents().drop_back(3), getDepth()});
  }
  Expr getFeatures() const { return map.getShape().back(); }

  mutable nn::MapOp map;
  mutable nn::ReduceOp dot;
  nn::LoadOp image, filter;
  /// The map's loops down and across the image.
  std::array<unsigned, 2> space{};
  /// Its loop through the frames, if there are such.
  std::optional<unsigned> time;
  Form form = Checked;
};

/// The nanoseconds that a further byte of weights must save in `function`.
double getPriceOfMemory(Operation *function, const nn::Sizes &sizes);

/// Whether `function` has so many weights that to multiply them is a burden.
bool isLargeModel(Operation *function);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_WINOGRADCANDIDATE_H
