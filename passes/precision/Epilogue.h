#ifndef LAPIDARY_PASSES_PRECISION_EPILOGUE_H
#define LAPIDARY_PASSES_PRECISION_EPILOGUE_H

#include "dialects/nn/NNOps.h"

namespace lapidary {

/// Gathers the constants in the sums and products of `map`, which holds an
/// approximate `dot`: a scale, an offset, a bias and the next layer's step
/// become one multiply-add. That reorders them, which a result so rough does
/// not show unless it is near to overflowing. `constants` are the tensors that
/// folding will compute.
void foldEpilogue(nn::MapOp map, const DenseSet<Value> &constants);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PRECISION_EPILOGUE_H
