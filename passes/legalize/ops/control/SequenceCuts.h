// The two ops that go between a tensor and the sequence of its parts.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_CONTROL_SEQUENCECUTS_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_CONTROL_SEQUENCECUTS_H

#include "passes/legalize/core/Registry.h"

namespace lapidary {

Results lowerSplitToSequence(Node &n, onnx::SplitToSequenceOp op);
Results lowerConcatFromSequence(Node &n, onnx::ConcatFromSequenceOp op);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_CONTROL_SEQUENCECUTS_H
