#ifndef LAPIDARY_PASSES_PRECISION_APPLYPRECISION_H
#define LAPIDARY_PASSES_PRECISION_APPLYPRECISION_H

#include "passes/precision/Precision.h"

#include "mlir/Pass/Pass.h"

#include <functional>

namespace lapidary {

struct Grid;
struct Layer;

struct PrecisionOptions {
  /// For the layers that are not given one of their own.
  Precision usual = Precision::Full;
  /// If set, it is shown the fused function first, and may change it.
  std::function<void(mlir::Operation *)> prepare;
  /// If set, it is told what each layer gets. The grid is that of its input,
  /// and has no channels unless the samples gave it.
  std::function<void(const Layer &, Precision, const Grid &)> observe;
};

std::unique_ptr<mlir::Pass> createApplyPrecision(PrecisionOptions options);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PRECISION_APPLYPRECISION_H
