// The functions that take a remainder of any float. Their work depends on the
// argument, so they need a branch or a loop, which a formula cannot hold.
// `nn-expand-math` has made arithmetic of all the others.

#ifndef LAPIDARY_CODEGEN_LONGDIVISION_H
#define LAPIDARY_CODEGEN_LONGDIVISION_H

#include "dialects/nn/Scalar.h"

namespace lapidary {

/// Whether `condition` holds in any of its lanes.
Scalar holdsInAnyLane(Scalar condition);

/// The exact remainder of floats, with the sign of `x`.
Scalar emitRemainder(Scalar x, Scalar y);

/// What `op`, a `math.sin`, `math.cos` or `math.tan`, gives for an `x` of any
/// size. Unless some lane is `wanted`, it takes no time and means nothing.
Scalar emitCircular(Operation *op, Scalar x, Scalar wanted);

} // namespace lapidary

#endif // LAPIDARY_CODEGEN_LONGDIVISION_H
