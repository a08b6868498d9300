// What a layer costs in each precision, by a machine's description.

#ifndef LAPIDARY_PASSES_PRECISION_COSTS_H
#define LAPIDARY_PASSES_PRECISION_COSTS_H

#include "dialects/target/Target.h"
#include "passes/precision/Layer.h"

#include <map>

namespace lapidary {

/// What a layer does in a run, which with dynamic sizes only samples can tell.
struct Workload {
  double multiplyAdds = 0;
  /// In elements.
  double weights = 0, inputs = 0, results = 0;
};

/// A layer's nanoseconds on one core, as a function of its workload.
class Cost {
public:
  /// The precisions that `machine` has instructions for, with `Full`.
  static std::map<Precision, Cost>
  list(const Layer &layer, target::MachineAttr machine, bool allowsWinograd);

  /// With the machine's best variant, and as the mean over all of them.
  double getBest(const Workload &work) const {
    return estimate(work, rates.back());
  }
  double getMean(const Workload &work) const;

private:
  double estimate(const Workload &work, double rate) const;

  /// For each variant: multiply-adds in a nanosecond.
  SmallVector<double> rates;
  /// Nanoseconds for each element.
  double perWeight = 0, perInput = 0, perResult = 0;
  /// What Winograd's algorithm leaves of the time.
  double share = 1;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_PRECISION_COSTS_H
