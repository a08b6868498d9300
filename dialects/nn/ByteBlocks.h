#ifndef LAPIDARY_DIALECTS_NN_BYTEBLOCKS_H
#define LAPIDARY_DIALECTS_NN_BYTEBLOCKS_H

#include "dialects/nn/TensorBuilder.h"

namespace lapidary::nn {

/// Rows of activations as int8 codes, with a scale for each block of a row.
struct ByteBlocks {
  /// The value at `place` in `block`, which is a row's index and then a number.
  Scalar read(const Index &block, const Expr &place) const;

  Tensor codes, scales;
};

/// The largest magnitude in a block gets the code 127. Products that share `a`
/// share the result.
ByteBlocks roundToByteBlocks(TensorBuilder &b, Tensor a, const Expr &blocks,
                             int64_t blockSize);

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_BYTEBLOCKS_H
