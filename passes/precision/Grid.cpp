#include "passes/precision/Grid.h"

#include <cfloat>
#include <cmath>

namespace lapidary {

/// The activations and the weights share the 31 bits of a sum. An activation
/// needs more, since its largest is much further from its usual size.
static int64_t getLargestWord(int64_t depth) {
  constexpr double imbalance = 40;
  return std::min<int64_t>(std::lround(std::sqrt(imbalance * INT32_MAX /
                                                 static_cast<double>(depth))),
                           INT16_MAX);
}

Demand Demand::of(const Calibration &samples, Precision precision,
                  int64_t depth, double fineness) {
  Demand demand;
  if (precision == Precision::Int16)
    demand.largestWord = getLargestWord(depth);
  double widest = 0, weightiest = 0;
  for (auto [least, largest, weight] :
       llvm::zip_equal(samples.low, samples.high, samples.weight)) {
    double low = std::min(least, 0.F), high = std::max(largest, 0.F);
    // Words have bits to spare for twice the samples' range, on both sides.
    if (demand.largestWord != 0) {
      high = 2 * std::max(-low, high);
      low = -high;
    }
    demand.channels.push_back({low, high, INFINITY});
    widest = std::max(widest, weight > 0 ? high - low : 0);
    weightiest = std::max(weightiest, (high - low) * weight);
  }
  for (auto [channel, weight] :
       llvm::zip_equal(demand.channels, samples.weight)) {
    if (weight == 0 || weightiest == 0)
      continue;
    // A channel that the samples left dead may come alive.
    constexpr double leastShare = 1.0 / 256;
    double share = std::max((channel.high - channel.low) * weight / weightiest,
                            leastShare);
    // A residual may read the same codes, and make more of this channel.
    channel.span =
        std::min(weightiest / weight * std::pow(share, fineness), widest);
  }
  return demand;
}

Demand Demand::slice(size_t first, size_t count) const {
  return {llvm::ArrayRef(channels).slice(first, count), largestWord};
}

void Demand::merge(const Demand &other) {
  for (auto [own, theirs] : llvm::zip_equal(channels, other.channels))
    own = {std::min(own.low, theirs.low), std::max(own.high, theirs.high),
           std::min(own.span, theirs.span)};
  largestWord = std::min(largestWord, other.largestWord);
}

Grid Grid::meet(const Demand &demand, int64_t leastByte) {
  bool isWord = demand.largestWord != 0, hasNegatives = false;
  Grid grid{.least = isWord ? -demand.largestWord : leastByte,
            .most = isWord ? demand.largestWord : leastByte + UINT8_MAX};
  double widest = 0;
  for (const Demand::Channel &channel : demand.channels) {
    widest = std::max(widest, channel.high - channel.low);
    hasNegatives |= channel.low < 0;
  }
  auto codes = static_cast<double>(grid.most - grid.least);
  for (auto [low, high, wanted] : demand.channels) {
    double range = high - low, span = std::isinf(wanted) ? widest : wanted;
    span = span == 0 ? 1 : std::max(span, range);
    grid.step.push_back(std::max(static_cast<float>(span / codes), FLT_MIN));
    // Half of the spare room is shared evenly, and half as the range is.
    double share = range == 0 ? 0.5 : (0.5 - low / range) / 2;
    double below = hasNegatives ? (span - range) * share - low : 0;
    grid.zero.push_back(
        isWord ? 0
               : static_cast<float>(leastByte +
                                    std::lround(below / span * codes)));
  }
  return grid;
}

bool Grid::saturates(float value, size_t channel) const {
  float code = value / step[channel] + zero[channel];
  return std::isnan(code) || code < static_cast<float>(least) - 0.5F ||
         code > static_cast<float>(most) + 0.5F;
}

void Grid::append(const Grid &other) {
  llvm::append_range(step, other.step);
  llvm::append_range(zero, other.zero);
  least = std::min(least, other.least);
  most = std::max(most, other.most);
}

} // namespace lapidary
