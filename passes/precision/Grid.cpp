#include "passes/precision/Grid.h"

#include <cfloat>
#include <cmath>

namespace lapidary {

/// How wide a range each channel's codes should span, given the `ranges` that
/// they must.
static std::vector<double> balance(llvm::ArrayRef<double> ranges,
                                   llvm::ArrayRef<float> weights,
                                   double fineness) {
  double widest = *llvm::max_element(ranges), weightiest = 0;
  for (auto [range, weight] : llvm::zip_equal(ranges, weights))
    weightiest = std::max(weightiest, range * weight);
  std::vector<double> spans;
  for (auto [range, weight] : llvm::zip_equal(ranges, weights)) {
    // A channel that the samples left dead may come alive.
    constexpr double leastShare = 1.0 / 256;
    double share = std::max(range * weight / weightiest, leastShare);
    // Other layers may read the same codes, and make more of this channel.
    double span =
        std::fmin(weightiest / weight * std::pow(share, fineness), widest);
    spans.push_back(widest == 0 ? 1 : std::max(span, range));
  }
  return spans;
}

/// The activations and the weights share the 31 bits of a sum. An activation
/// needs more, since its largest is much further from its usual size.
static int64_t getLargestWord(int64_t depth) {
  constexpr double imbalance = 40;
  return std::min<int64_t>(std::lround(std::sqrt(imbalance * INT32_MAX /
                                                 static_cast<double>(depth))),
                           INT16_MAX);
}

Grid Grid::fit(const Calibration &samples, Precision precision, int64_t depth,
               double fineness) {
  bool isWord = precision == Precision::Int16;
  Grid grid;
  grid.most = isWord ? getLargestWord(depth) : UINT8_MAX;
  grid.least = isWord ? -grid.most : 0;
  std::vector<double> ranges;
  for (auto [low, high] : llvm::zip_equal(samples.low, samples.high)) {
    // Words have bits to spare for twice the samples' range, on both sides.
    double below = std::max(-low, 0.F), above = std::max(high, 0.F);
    ranges.push_back(isWord ? 4 * std::max(below, above) : below + above);
  }

  bool hasNegatives = *llvm::min_element(samples.low) < 0;
  auto codes = static_cast<double>(grid.most - grid.least);
  for (auto [span, range, low] : llvm::zip_equal(
           balance(ranges, samples.weight, fineness), ranges, samples.low)) {
    grid.step.push_back(std::max(static_cast<float>(span / codes), FLT_MIN));
    // Half of the spare room is shared evenly, and half as the range is.
    double below = std::max(-low, 0.F), spare = span - range;
    double share = range == 0 ? 0.5 : (below / range + 0.5) / 2;
    grid.zero.push_back(isWord || !hasNegatives
                            ? 0
                            : std::round(static_cast<float>(
                                  (below + spare * share) / span * codes)));
  }
  return grid;
}

bool Grid::saturates(float value, size_t channel) const {
  float code = value / step[channel] + zero[channel];
  return !(code >= static_cast<float>(least) - 0.5F &&
           code <= static_cast<float>(most) + 0.5F);
}

Grid Grid::slice(size_t first, size_t count) const {
  return {llvm::ArrayRef(step).slice(first, count),
          llvm::ArrayRef(zero).slice(first, count), least, most};
}

void Grid::append(const Grid &other) {
  llvm::append_range(step, other.step);
  llvm::append_range(zero, other.zero);
  least = std::min(least, other.least);
  most = std::max(most, other.most);
}

void Grid::shift(int64_t amount) {
  for (float &code : zero)
    code += static_cast<float>(amount);
  least += amount;
  most += amount;
}

} // namespace lapidary
