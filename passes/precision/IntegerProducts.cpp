// A product of int8 or int16 codes, with a scale for each column of weights.

#include "passes/precision/Products.h"

#include <cfloat>

namespace lapidary {

using namespace nn;

namespace {

/// The weights of a layer, times the steps of its input's channels, as codes.
class WeightCodes {
public:
  /// The input's codes are `element`s of a magnitude up to `largestInput`.
  WeightCodes(TensorBuilder &b, const Layer &layer, ArrayRef<float> steps,
              Type element, int64_t largestInput);

  /// What the code at `index` in the `dot` should stand for, and what it does.
  Scalar getExact(const Index &index) const {
    Scalar weight = layer.readWeight(b, index);
    return weight * steps(b, layer.getChannel(index));
  }
  Scalar getRounded(const Index &index) const {
    if (!codes)
      return getExact(index);
    Scalar code = read(index).to(b.getF32Type());
    return code * (*scales)(layer.toColumn(index));
  }
  /// For each column, the sum of `term` over the `dot`.
  Tensor sum(TensorBuilder::Formula term) const {
    return b.map(layer.getColumns(), [&](const Index &i) {
      return b.sum(layer.dot.getExtents(),
                   [&](const Index &k) { return term(join({i, k})); });
    });
  }
  /// The product with the codes `input` at `index` in the map, in float32, plus
  /// `addend`.
  Scalar multiply(Value input, const Index &index,
                  TensorBuilder::Formula padding,
                  function_ref<Scalar()> addend) const;

private:
  Scalar read(const Index &index) const {
    return (*codes)(
               join({layer.toColumn(index),
                     ArrayRef(index).take_back(layer.dot.getExtents().size())}))
        .to(b.getI32Type());
  }
  Scalar findScale(const Index &column, int64_t largest,
                   int64_t largestInput) const;

  TensorBuilder &b;
  const Layer &layer;
  ChannelValues steps;
  std::optional<Tensor> scales, codes;
  /// A depthwise layer has few weights, and its sums are too short for an
  /// instruction. So it has these instead, and multiplies in float32.
  std::optional<Tensor> floats;
};

} // namespace

Scalar WeightCodes::findScale(const Index &column, int64_t largest,
                              int64_t largestInput) const {
  ArrayRef<Expr> loops = layer.dot.getExtents();
  Shape pairs(loops);
  pairs.back() = ceilDiv(pairs.back(), 2);
  // `vpmaddubsw` adds two products in 16 bits. If neighbouring bytes sum to a
  // byte, that cannot saturate, and the sums are the same on every machine.
  auto magnitude = [&](Index k) {
    Expr second = k.back() * 2 + 1;
    k.back() = second - 1;
    Scalar x = getExact(join({column, k}));
    k.back() = min(second, loops.back() - 1, b.getExtents());
    Scalar y = getExact(join({column, k})), most = max(abs(x), abs(y));
    if (largest != INT8_MAX)
      return most;
    Scalar isPair = b.scalar(second - k.back()) == 0;
    return max(most, select(isPair, abs(x + y), most));
  };
  Scalar scale = b.reduce(Combiner::Max, pairs, magnitude) / largest;
  int64_t depth = layer.getDepth();
  if (depth * largest * largestInput <= INT32_MAX)
    return scale;

  // No input can make a sum overflow, though rounding may add a half to each
  // code, and this sum errs too.
  Scalar total = b.sum(
      loops, [&](const Index &k) { return abs(getExact(join({column, k}))); });
  int64_t room = INT32_MAX / largestInput - depth / 2 - 1;
  return max(scale, total * (1.001 / static_cast<double>(room)));
}

WeightCodes::WeightCodes(TensorBuilder &b, const Layer &layer,
                         ArrayRef<float> steps, Type element,
                         int64_t largestInput)
    : b(b), layer(layer), steps(b, steps) {
  Shape shape = join({layer.getColumns(), layer.dot.getExtents()});
  if (layer.kind == Layer::Depthwise) {
    floats = b.map(shape, [&](const Index &i) { return getExact(i); });
    return;
  }
  Type type = b.getIntegerType(element.getIntOrFloatBitWidth());
  int64_t largest = llvm::maxIntN(type.getIntOrFloatBitWidth());
  scales = b.map(layer.getColumns(), [&](const Index &i) {
    return max(findScale(i, largest, largestInput), FLT_MIN);
  });
  codes = b.map(shape, type, [&](const Index &i) {
    Scalar weight = getExact(i);
    return toCode(weight / (*scales)(layer.toColumn(i)), -largest, largest,
                  type);
  });
}

Scalar WeightCodes::multiply(Value input, const Index &index,
                             TensorBuilder::Formula padding,
                             function_ref<Scalar()> addend) const {
  Type real = b.getF32Type();
  auto activation = [&](const Index &k) {
    Index at = join({index, k});
    Scalar code = layer.readInput(b, input, at, [&] { return padding(at); })
                      .to(b.getI32Type());
    return codes ? code : code.to(real);
  };
  auto weight = [&](const Index &k) {
    Index at = join({index, k});
    return codes ? read(at) : (*floats)(join({layer.toColumn(at), k}));
  };
  Scalar sum = b.dot(layer.dot.getExtents(), activation, weight).to(real);
  if (!codes)
    return sum + addend();
  Scalar scale = (*scales)(layer.toColumn(index));
  return mulAdd(sum, scale, addend());
}

static TensorBuilder buildBefore(const Layer &layer) {
  TensorBuilder b(layer.map);
  b.setLoc(layer.dot.getLoc());
  return b;
}

/// The mean of each channel, in steps.
static std::vector<float> getCentres(const Calibration &samples,
                                     ArrayRef<float> steps) {
  std::vector<float> centres;
  for (auto [mean, step] : llvm::zip_equal(samples.mean, steps))
    centres.push_back(mean / step);
  return centres;
}

void multiplyOnGrid(const Layer &layer, const Narrowed &input,
                    const Calibration &samples) {
  TensorBuilder b = buildBefore(layer);
  const Grid &grid = input.grid;
  Type element = getElementType(input.values);
  WeightCodes weights(b, layer, grid.step, element,
                      std::max(-grid.least, grid.most));
  ChannelValues zero(b, grid.zero, element),
      centre(b, getCentres(samples, grid.step));
  // The weights' errors then meet only how far the input is from its mean.
  Tensor offsets = weights.sum([&](const Index &i) {
    Expr channel = layer.getChannel(i);
    Scalar exact = weights.getExact(i), rounded = weights.getRounded(i),
           mean = centre(b, channel);
    Scalar bias = (exact - rounded) * mean;
    return bias - rounded * zero(b, channel).to(b.getF32Type());
  });
  layer.replaceDot(b, [&](const Index &i) {
    return weights.multiply(
        input.values, i,
        [&](const Index &at) { return zero(b, layer.getChannel(at)); },
        [&] { return offsets(layer.toColumn(i)); });
  });
}

namespace {

/// The parts of a layer's input that get a grid each: those that no sum mixes.
struct Parts {
  explicit Parts(const Layer &layer);

  /// The part that has `index` of the input.
  Index find(ArrayRef<Expr> index) const {
    Index part(index);
    for (auto [i, size] : llvm::zip_equal(part, shape))
      i = size == 1 ? 0 : i;
    return part;
  }
  /// The extreme of `value` in `part`, or 0 if that lies beyond it.
  Scalar bound(TensorBuilder &b, Combiner side, const Index &part,
               TensorBuilder::Formula value) const;

  /// Each has the input's rank. Their sizes multiply to its own.
  Shape shape, inner;
};

} // namespace

Parts::Parts(const Layer &layer) {
  Shape extents = getLoopExtents(layer.input);
  size_t rank = layer.map.getShape().size();
  for (auto [i, size] : llvm::zip_equal(layer.input.getIndices(),
                                        getShape(layer.input.getSource()))) {
    bool isMixed = llvm::any_of(llvm::seq(extents.size()), [&](size_t loop) {
      auto uses = [&](const Expr &e) { return e.usesLoop(loop); };
      return uses(i) &&
             (loop >= rank || llvm::any_of(layer.input.getGuards(), uses));
    });
    isMixed |= layer.input.getPadding() && i.getConstant();
    shape.push_back(isMixed ? 1 : size);
    inner.push_back(isMixed ? size : 1);
  }
}

Scalar Parts::bound(TensorBuilder &b, Combiner side, const Index &part,
                    TensorBuilder::Formula value) const {
  Shape loops = llvm::filter_to_vector<4>(
      inner, [](const Expr &size) { return size != 1; });
  Scalar extreme = b.reduce(side, loops, [&](ArrayRef<Expr> k) {
    Index at = part;
    for (auto [i, size] : llvm::zip_equal(at, inner))
      if (size != 1)
        i = k.consume_front();
    return value(at);
  });
  return combine(side, extreme, extreme.like(0));
}

void multiplyScaledInRun(const Layer &layer, Type byte,
                         const std::optional<Calibration> &samples) {
  layer.isolateInput(/*hasChannels=*/samples.has_value());
  TensorBuilder b = buildBefore(layer);
  Type real = b.getF32Type();
  std::vector<float> steps = {1}, centres = {0}, inverses;
  if (samples) {
    Calibration centred = *samples;
    for (auto [low, high, mean] :
         llvm::zip_equal(centred.low, centred.high, centred.mean))
      std::tie(low, high) = std::pair(low - mean, high - mean);
    // Nothing can saturate here. Finer steps would make the weights coarser by
    // more than they gain.
    constexpr double fineness = 0.5;
    steps = Grid::meet(Demand::of(centred, Precision::Int8, layer.getDepth(),
                                  fineness))
                .step;
    centres = getCentres(*samples, steps);
  }
  for (float step : steps)
    inverses.push_back(1 / step);
  ChannelValues inverse(b, inverses), centre(b, centres);

  Tensor x = b.tensor(layer.input.getSource());
  auto read = [&](const Index &i) {
    Scalar value = x(i).to(real);
    if (!samples)
      return value;
    Scalar factor = inverse(b, i.back());
    return mulAdd(value, factor, -centre(b, i.back()));
  };
  Parts parts(layer);
  int64_t least = byte.isUnsignedInteger() ? 0 : INT8_MIN;
  Tensor lows = b.map(parts.shape, [&](const Index &i) {
    return parts.bound(b, Combiner::Min, i, read);
  });
  Tensor scales = b.map(parts.shape, [&](const Index &i) {
    // Their difference could overflow.
    Scalar high = parts.bound(b, Combiner::Max, i, read) / UINT8_MAX;
    return max(high - lows(i) / UINT8_MAX, FLT_MIN);
  });
  Tensor zeros = b.map(parts.shape, byte, [&](const Index &i) {
    Scalar low = lows(i);
    return toCode(least - low / scales(i), least, least + UINT8_MAX, byte);
  });
  auto getZero = [&](const Index &part) {
    return zeros(part).to(b.getI32Type()).to(real);
  };
  Tensor codes = b.map(x.shape(), byte, [&](const Index &i) {
    Scalar value = read(i), factor = 1 / scales(parts.find(i));
    return toCode(mulAdd(value, factor, getZero(parts.find(i))), least,
                  least + UINT8_MAX, byte);
  });

  WeightCodes weights(b, layer, steps, byte, UINT8_MAX);
  Tensor sums =
      weights.sum([&](const Index &i) { return -weights.getRounded(i); });
  std::optional<Tensor> offsets;
  if (samples)
    offsets = weights.sum([&](const Index &i) {
      Scalar weight = weights.getExact(i);
      return weight * centre(b, layer.getChannel(i));
    });
  layer.replaceDot(b, [&](const Index &i) {
    Index part =
        parts.find(locate(layer.input.getIndices(),
                          join({i, Index(layer.dot.getExtents().size())})));
    Scalar sum = weights.multiply(
        codes.getValue(), i, [&](const Index &) { return zeros(part); },
        [&] {
          Scalar zero = getZero(part);
          return zero * sums(layer.toColumn(i));
        });
    Scalar scale = scales(part);
    return offsets ? mulAdd(sum, scale, (*offsets)(layer.toColumn(i)))
                   : sum * scale;
  });
}

} // namespace lapidary
