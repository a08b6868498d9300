// Weights of 4 bits. A matrix product gets the formula of MatMulNBits with
// `accuracy_level=4`, and so its kernels.

#include "dialects/nn/ByteBlocks.h"
#include "dialects/nn/Codes.h"
#include "passes/precision/Products.h"

#include <cfloat>

namespace lapidary {

using namespace nn;

constexpr int64_t blockSize = 32, bits = 4, leastCode = -8, largestCode = 7;

namespace {

/// The weights as `[columns..., outer loops..., block, place in the block]`.
class Blocks {
public:
  Blocks(TensorBuilder &b, const Layer &layer);

  /// The code at `place` of `block`, from -8 to 7, as an int32.
  Scalar getCode(const Index &block, const Expr &place) const {
    Scalar weight = read(block, place);
    return toCode(weight * invert((*scales)(block)), leastCode, largestCode,
                  b.getI8Type())
        .to(b.getI32Type());
  }

  Shape shape;
  std::optional<Tensor> scales;

private:
  static Scalar invert(Scalar scale) {
    return select(abs(scale) < FLT_MIN, scale.like(0), 1 / scale);
  }
  /// Zeros fill the last block.
  Scalar read(Index block, const Expr &place) const;
  Tensor findScales();

  TensorBuilder &b;
  const Layer &layer;
};

} // namespace

Blocks::Blocks(TensorBuilder &b, const Layer &layer)
    : shape(join({layer.getColumns(), layer.dot.getExtents()})), b(b),
      layer(layer) {
  shape.back() = ceilDiv(shape.back(), blockSize);
  scales = findScales();
}

Scalar Blocks::read(Index block, const Expr &place) const {
  Expr k = block.back() * blockSize + place;
  block.back() = min(k, layer.dot.getExtents().back() - 1, b.getExtents());
  Scalar weight = layer.readWeight(b, block);
  return k == block.back()
             ? weight
             : select(b.scalar(k - block.back()) == 0, weight, weight.like(0));
}

/// Tries several codes near -8 for a block's weight of the largest magnitude.
/// Each try gives codes, and least squares the best scale for those.
Tensor Blocks::findScales() {
  constexpr int64_t tries = 12;
  constexpr double firstTry = -6.8, betweenTries = -0.2;
  Type real = b.getF32Type();
  auto join = [&](Combiner combiner, const Index &block, auto term) {
    return b.reduce(combiner, {blockSize},
                    [&](const Index &k) { return term(read(block, k[0])); });
  };
  Tensor extremes = b.map(shape, [&](const Index &i) {
    Scalar low = join(Combiner::Min, i, std::identity()),
           high = join(Combiner::Max, i, std::identity());
    return select(high > -low, high, low);
  });
  // What a try takes off the squared error, and its scale. Both are in units of
  // the extreme, so that no square overflows.
  auto attempt = [&](const Index &block, Scalar number) {
    Scalar unit = invert(extremes(block)),
           factor = number.to(real) * betweenTries + firstTry;
    auto code = [&](Scalar weight) {
      return toCode(weight * unit * factor, leastCode, largestCode,
                    b.getI8Type())
          .to(real);
    };
    Scalar overlap = join(Combiner::Add, block, [&](Scalar weight) {
      Scalar rounded = code(weight);
      return rounded * (weight * unit);
    });
    Scalar energy = join(Combiner::Add, block, [&](Scalar weight) {
      Scalar rounded = code(weight);
      return rounded * rounded;
    });
    Scalar scale = overlap / max(energy, 1);
    return std::pair(scale * overlap, scale);
  };
  // The bits of a gain order as it does, and their last ones name its try.
  constexpr int64_t tryMask = 15;
  Tensor gains =
      b.map(lapidary::join({Expr(tries), shape}), [&](const Index &i) {
        Scalar number = b.scalar(i[0]).to(b.getI32Type());
        Scalar gain = attempt(Index(ArrayRef(i).drop_front()), number).first;
        return (gain.bitsAs(b.getI32Type()) & ~tryMask) | number;
      });
  return b.map(shape, [&](const Index &i) {
    Scalar best = b.reduce(Combiner::Max, {tries}, [&](const Index &k) {
      return gains(lapidary::join({k, i}));
    });
    Scalar scale = attempt(i, best & tryMask).second;
    // Half the bytes keep 8 bits, which is plenty beside a code's 4.
    return (scale * extremes(i)).roundedTo(b.getBF16Type());
  });
}

/// A window's input stays in floats. `nn-keep-weights-narrow` has its product
/// widen the codes as it reads them.
static void widenBlocks(TensorBuilder &b, const Layer &layer,
                        const Blocks &blocks, Tensor scales) {
  Shape shape = join({layer.getColumns(), layer.dot.getExtents()});
  auto findBlock = [&](Index i) {
    i.back() = floorDiv(i.back(), blockSize, b.getExtents());
    return i;
  };
  Tensor codes = b.map(shape, b.getIntegerType(bits), [&](const Index &i) {
    return blocks
        .getCode(findBlock(i), mod(i.back(), blockSize, b.getExtents()))
        .to(b.getIntegerType(bits));
  });
  Tensor weights = b.map(shape, [&](const Index &i) {
    Scalar code = codes(i).to(b.getI32Type()).to(b.getF32Type());
    return code * scales(findBlock(i));
  });
  layer.replaceDot(b, [&](const Index &i) {
    auto activation = [&](const Index &k) {
      return layer
          .readInput(
              b, layer.input.getSource(), join({i, k}),
              [&] { return Scalar::constant(b, layer.input.getType(), 0); })
          .to(b.getF32Type());
    };
    return b.dot(layer.dot.getExtents(), activation, [&](const Index &k) {
      return weights(join({layer.toColumn(i), k}));
    });
  });
}

void multiplyInBlocks(const Layer &layer) {
  TensorBuilder b(layer.map);
  b.setLoc(layer.dot.getLoc());
  Blocks blocks(b, layer);
  Tensor scales = b.copy(*blocks.scales, b.getBF16Type());
  if (!layer.multipliesRows())
    return widenBlocks(b, layer, blocks, scales);

  constexpr int64_t slots = 8 / bits;
  Shape loops = {blocks.shape.back(), blockSize / slots, slots};
  Tensor bytes = b.map(join({blocks.shape, loops[1]}), [&](Index i) {
    Expr byte = i.pop_back_val();
    return joinCodes(bits, [&](int64_t slot) {
      return blocks.getCode(i, byte * slots + slot) - leastCode;
    });
  });
  ByteBlocks input = roundToByteBlocks(b, b.tensor(layer.input.getSource()),
                                       loops[0], blockSize);
  layer.replaceDot(b, [&](const Index &i) {
    Index outer(layer.dot.getExtents().size() - 1);
    auto activation = [&](const Index &k) {
      Index block = locate(layer.input.getIndices(), join({i, outer, k[0]}));
      return input.read(block, k[1] * slots + k[2]);
    };
    auto weight = [&](const Index &k) {
      Index block = join({layer.toColumn(i), outer, k[0]});
      Scalar code = extractCode(b, bytes(join({block, k[1]})), k[2], bits);
      Scalar steps = (code - -leastCode).to(b.getF32Type());
      return steps * scales(block);
    };
    return b.dot(loops, activation, weight);
  });
}

} // namespace lapidary
