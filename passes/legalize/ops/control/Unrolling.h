#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_CONTROL_UNROLLING_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_CONTROL_UNROLLING_H

#include "passes/legalize/flow/Loop.h"

namespace lapidary {

/// The results of `buildLoop`, with each step in line, if the loop builds a
/// shape in a few steps whose number is known. That is a loop whose results are
/// all lists of known numbers or sizes, or which adds to such a list. The
/// shape's length and its sizes then stay known.
std::optional<Data> unrollShapeLoop(Node &n, const Expr &limit,
                                    ArrayRef<Datum> initial,
                                    StepBuilder buildStep);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_CONTROL_UNROLLING_H
