#include "passes/legalize/core/Failure.h"

namespace lapidary {

const Fault *Failure::findInvalid() const {
  const Fault *found = llvm::find_if(
      faults, [](const Fault &fault) { return fault.advice.empty(); });
  return found == faults.end() ? nullptr : found;
}

void Failure::add(const Failure &other) {
  DenseSet<Location> known;
  for (const Fault &fault : faults)
    known.insert(fault.loc);
  for (const Fault &fault : other.faults)
    if (!known.contains(fault.loc))
      faults.push_back(fault);
}

} // namespace lapidary
