// A depthwise convolution of bytes. Its lanes are channels, so the bytes that
// an instruction sums must come from the window: a word has one from each of
// four lines, or of two as int16. The taps of a line then share the words, as
// the window slides.

#ifndef LAPIDARY_CODEGEN_CPU_BYTEWINDOW_H
#define LAPIDARY_CODEGEN_CPU_BYTEWINDOW_H

#include "codegen/cpu/Emitter.h"

namespace lapidary::cpu {

/// The row of `variant` that serves `reduce` faster than widening each of its
/// bytes would, or null.
target::DotAttr findWindowRow(nn::ReduceOp reduce, target::VariantAttr variant);

/// Gives each of `points` the result of `dot`, by `row`. The `assumed` guards
/// hold for all of them.
void sumByteWindows(Emitter &e, nn::ReduceOp dot, target::DotAttr row,
                    MutableArrayRef<Point> points, const Index &assumed);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_BYTEWINDOW_H
