#include "passes/optimize/TrialRun.h"

#include "passes/plan/Placement.h"

#include <cmath>

namespace lapidary {

TrialRun::TrialRun(const nn::Sizes &sizes, const Expr &size, int64_t goal,
                   Expr held)
    : sizes(&sizes), held(std::move(held)) {
  constexpr int stepsPerDoubling = 4, firstStep = -16, lastStep = 80;
  if (size.getConstant())
    return;
  double best = scale;
  int64_t largest = INT64_MIN;
  for (int step = firstStep; step <= lastStep && largest < goal; ++step) {
    scale = std::exp2(static_cast<double>(step) / stepsPerDoubling);
    if (int64_t reached = evaluate(size); reached > largest) {
      largest = reached;
      best = scale;
    }
  }
  scale = best;
}

int64_t TrialRun::evaluate(const Expr &expr) const {
  auto pick = [&](const Atom &atom) -> Expr {
    SizeSymbol symbol = sizes->get(Expr(atom));
    double value =
        held.contains([&](const Atom &other) { return other == atom; })
            ? 1
            : std::ceil(static_cast<double>(symbol.typical) * scale);
    return std::clamp(
        static_cast<int64_t>(std::clamp<double>(value, -maxSize, maxSize)),
        symbol.range.min, symbol.range.max);
  };
  return expr.substitute(pick).getOffset();
}

int64_t TrialRun::countBytes(Value tensor) const {
  return std::clamp<int64_t>(evaluate(lapidary::countBytes(tensor)), 0,
                             maxSize);
}

} // namespace lapidary
