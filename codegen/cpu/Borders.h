// Most tiles of an image are far from its padding. Where that cannot be proved,
// they get a version of their own, which tests no guard.

#ifndef LAPIDARY_CODEGEN_CPU_BORDERS_H
#define LAPIDARY_CODEGEN_CPU_BORDERS_H

#include "codegen/cpu/Emitter.h"

namespace lapidary::cpu {

/// Guards that all hold just if `loads` meet no padding along `loop`, in
/// `count` steps of it from the row `first` on. That has an index for each of
/// the kernel's loops, but needs none for the last unless that is `loop`.
Index findBorders(const Emitter &e, ArrayRef<nn::LoadOp> loads,
                  ArrayRef<Expr> first, unsigned loop, int64_t count);

/// Runs `inside` if all `borders` hold, and else `outside`.
void splitAtBorders(Emitter &e, ArrayRef<Expr> borders,
                    function_ref<void()> inside, function_ref<void()> outside);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_BORDERS_H
