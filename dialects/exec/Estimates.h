// What a launch may say of its work, beyond its `flops` and `bytes`.

#ifndef LAPIDARY_DIALECTS_EXEC_ESTIMATES_H
#define LAPIDARY_DIALECTS_EXEC_ESTIMATES_H

#include "dialects/exec/ExecOps.h"

namespace lapidary::exec {

/// An expression: see `getEffort`.
constexpr StringLiteral effortAttrName = "exec.effort";

/// The bytes that it reads of each of its first buffers; 0 where sizes decide.
constexpr StringLiteral readsAttrName = "exec.reads";

/// The location of the node that does most of the work, among fused ones.
constexpr StringLiteral chiefAttrName = "exec.chief";

/// A guess at all the operations that `launch` takes. Its `flops` leave out
/// those that only prepare the arithmetic, as the unpacking of weights does.
inline Expr getEffort(LaunchOp launch) {
  auto effort = launch->getAttrOfType<nn::ExprAttr>(effortAttrName);
  return effort ? effort.getValue() : launch.getFlops();
}

} // namespace lapidary::exec

#endif // LAPIDARY_DIALECTS_EXEC_ESTIMATES_H
