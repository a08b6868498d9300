// Has a load find its element in another form of its tensor. Unlike fusion,
// this also serves a load at indices from the data, or of a reshape.

#ifndef LAPIDARY_PASSES_OPTIMIZE_REREADING_H
#define LAPIDARY_PASSES_OPTIMIZE_REREADING_H

#include "dialects/nn/TensorBuilder.h"

namespace lapidary {

/// Builds the element at an index, inside a formula.
using Reader = function_ref<Scalar(TensorBuilder &, const Index &)>;

/// The loads with no padding of `tensor` and of its reshapes.
SmallVector<nn::LoadOp> findLoads(Value tensor);

/// Whether `load` looks its element up, as a Gather of embeddings does.
bool isGather(nn::LoadOp load);

/// Replaces `site` by `read`, which takes the source as if it had `shape`.
void reread(nn::LoadOp site, ArrayRef<Expr> shape, Reader read);

} // namespace lapidary

#endif // LAPIDARY_PASSES_OPTIMIZE_REREADING_H
