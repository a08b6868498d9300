#ifndef LAPIDARY_COMPILER_COMMANDS_PRECISION_PLAN_H
#define LAPIDARY_COMPILER_COMMANDS_PRECISION_PLAN_H

#include "passes/precision/Layer.h"

#include <map>

namespace lapidary::precision {

/// A layer as users know it. The copies of one in a model's two versions, or in
/// the steps of an unrolled loop, are the same layer.
struct LayerName {
  explicit LayerName(const Layer &layer);

  /// Its nodes, and the operator of the first.
  std::string nodes, op;
  /// This tells apart the products of one node, and is the same in each build.
  std::string key;
};

/// What has been settled for each layer, by its key.
struct Plan {
  /// Tells `nn-apply-precision`.
  void apply(Operation *function) const;

  std::map<std::string, Precision> precisions;
  std::map<std::string, Calibration> calibrations;
};

} // namespace lapidary::precision

#endif // LAPIDARY_COMPILER_COMMANDS_PRECISION_PLAN_H
