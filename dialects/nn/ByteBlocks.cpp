#include "dialects/nn/ByteBlocks.h"

#include <cfloat>

namespace lapidary::nn {

Scalar ByteBlocks::read(const Index &block, const Expr &place) const {
  Scalar code = codes(join({block, place}));
  Builder &types = code.getBuilder();
  Scalar steps = code.to(types.getI32Type()).to(types.getF32Type());
  return steps * scales(block);
}

/// An earlier map that computes the same as `made` does from `source`, or else
/// `made`.
static Tensor findEarlier(TensorBuilder &b, Tensor made, Tensor source) {
  Operation *map = made.getValue().getDefiningOp();
  for (Operation *user : source.getValue().getUsers())
    if (Operation *other = map->getBlock()->findAncestorOpInBlock(*user);
        other && other != map &&
        OperationEquivalence::isEquivalentTo(
            other, map, OperationEquivalence::IgnoreLocations)) {
      map->erase();
      return b.tensor(other->getResult(0));
    }
  return made;
}

ByteBlocks roundToByteBlocks(TensorBuilder &b, Tensor a, const Expr &blocks,
                             int64_t blockSize) {
  Type real = b.getF32Type(), word = b.getI32Type();
  Shape shape = join({a.shape().drop_back(), blocks});
  auto read = [&](Index at, const Expr &k) {
    at.back() = at.back() * blockSize + k;
    return a
        .padded(at, at.size() - 1, Scalar::constant(b, a.getElementType(), 0))
        .to(real);
  };
  Tensor scales = b.map(shape, [&](const Index &i) {
    // Magnitudes are in the order of their bits, with NaN above all.
    auto magnitude = [&](const Index &k) {
      return read(i, k[0]).bitsAs(word) & INT32_MAX;
    };
    return b.reduce(Combiner::Max, {blockSize}, magnitude).bitsAs(real) /
           INT8_MAX;
  });
  scales = findEarlier(b, scales, a);
  Tensor codes = b.map(join({shape, Expr(blockSize)}), [&](Index i) {
    // Adding this rounds to even, and leaves the integer in the last bits.
    constexpr double rounder = 0x1.8p23;
    Expr k = i.pop_back_val();
    Scalar steps = read(i, k) * min(1 / scales(i), FLT_MAX);
    return (steps + rounder).bitsAs(word).to(b.getI8Type());
  });
  return {findEarlier(b, codes, a), scales};
}

} // namespace lapidary::nn
