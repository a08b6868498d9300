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
  Blocks(TensorBuilder &b, const Layer &layer, ArrayRef<float> importances);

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
  /// The index in the `dot`, where the last weight stands for any beyond it.
  Index locate(Index block, const Expr &place) const;
  /// Zeros fill the last block.
  Scalar read(const Index &block, const Expr &place) const;
  Tensor findScales();

  TensorBuilder &b;
  const Layer &layer;
  /// How much an error in a weight counts, by its channel.
  ChannelValues importance;
};

} // namespace

Blocks::Blocks(TensorBuilder &b, const Layer &layer,
               ArrayRef<float> importances)
    : shape(join({layer.getColumns(), layer.dot.getExtents()})), b(b),
      layer(layer), importance(b, importances) {
  shape.back() = ceilDiv(shape.back(), blockSize);
  scales = findScales();
}

Index Blocks::locate(Index block, const Expr &place) const {
  block.back() = min(block.back() * blockSize + place,
                     layer.dot.getExtents().back() - 1, b.getExtents());
  return block;
}

Scalar Blocks::read(const Index &block, const Expr &place) const {
  Index at = locate(block, place);
  Expr excess = block.back() * blockSize + place - at.back();
  Scalar weight = layer.readWeight(b, at);
  return excess == 0 ? weight
                     : select(b.scalar(excess) == 0, weight, weight.like(0));
}

/// Tries several codes near -8 for a block's weight of the largest magnitude.
/// Each try gives codes, and least squares the best scale for those.
Tensor Blocks::findScales() {
  constexpr int64_t tries = 12;
  constexpr double firstTry = -6.8, betweenTries = -0.2;
  Type real = b.getF32Type();
  Tensor extremes = b.map(shape, [&](const Index &i) {
    auto weight = [&](const Index &k) { return read(i, k[0]); };
    Scalar low = b.reduce(Combiner::Min, {blockSize}, weight),
           high = b.reduce(Combiner::Max, {blockSize}, weight);
    return select(high > -low, high, low);
  });
  // What a try takes off the squared error, and its scale. Both are in units of
  // the extreme, so that no square overflows.
  auto attempt = [&](const Index &block, Scalar number) {
    Scalar unit = invert(extremes(block)),
           factor = number.to(real) * betweenTries + firstTry;
    // The sum of each code times itself, or times its weight.
    auto correlate = [&](bool withWeight) {
      return b.sum({blockSize}, [&](const Index &k) {
        Scalar weight = read(block, k[0]) * unit;
        Scalar code =
            toCode(weight * factor, leastCode, largestCode, b.getI8Type())
                .to(real);
        Scalar term = code * (withWeight ? weight : code);
        return term * importance(b, layer.getChannel(locate(block, k[0])));
      });
    };
    Scalar overlap = correlate(true);
    Scalar scale = overlap / max(correlate(false), FLT_MIN);
    return std::pair(scale * overlap, scale);
  };
  // The bits of a gain order as it does, and their last ones name its try.
  constexpr int64_t tryMask = 15;
  Tensor gains = b.map(join({Expr(tries), shape}), [&](const Index &i) {
    Scalar number = b.scalar(i[0]).to(b.getI32Type());
    Scalar gain = attempt(Index(ArrayRef(i).drop_front()), number).first;
    return (gain.bitsAs(b.getI32Type()) & ~tryMask) | number;
  });
  return b.map(shape, [&](const Index &i) {
    Scalar best = b.reduce(Combiner::Max, {tries},
                           [&](const Index &k) { return gains(join({k, i})); });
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

/// The mean square of each channel, as a share of the largest. The samples may
/// have missed a channel's large values, so none counts for much less than the
/// usual one.
static std::vector<float> getImportances(const Calibration &samples) {
  constexpr float shareOfUsual = 0.25;
  float largest = std::max(*llvm::max_element(samples.size), FLT_MIN);
  std::vector<float> squares = samples.size;
  for (float &size : squares)
    size = size / largest * (size / largest);
  std::vector<float> sorted = squares;
  llvm::sort(sorted);
  float least = std::max(shareOfUsual * sorted[sorted.size() / 2], FLT_EPSILON);
  for (float &square : squares)
    square += least;
  return squares;
}

void multiplyInBlocks(const Layer &layer,
                      const std::optional<Calibration> &samples) {
  TensorBuilder b(layer.map);
  b.setLoc(layer.dot.getLoc());
  Blocks blocks(b, layer,
                samples ? getImportances(*samples) : std::vector{1.F});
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
