// What ops read and write beside memory. A size symbol is no SSA value, so only
// these effects keep a pass that does not know the dialect from moving a use
// away from its definition, or from dropping a check.

#ifndef LAPIDARY_DIALECTS_NN_EFFECTS_H
#define LAPIDARY_DIALECTS_NN_EFFECTS_H

#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace lapidary::nn {

/// The values of the size symbols.
struct SizeResource : mlir::SideEffects::Resource::Base<SizeResource> {
  llvm::StringRef getName() final { return "sizes"; }
};

/// Whether the run has failed.
struct FailureResource : mlir::SideEffects::Resource::Base<FailureResource> {
  llvm::StringRef getName() final { return "failure"; }
};

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_EFFECTS_H
