// The ops of signal processing.

#include "passes/legalize/ops/Axes.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/signals/Fourier.h"

namespace lapidary {

/// The one value of the input `name`, which must be `least` or more.
static Expr readSize(Node &n, Tensor x, StringRef name, int64_t least) {
  Expr size = n.sizes(n.single(x, name), name).front();
  n.require(size - least, "'" + name + "' is below the least allowed", size,
            least);
  return n.dimension(size);
}

/// How many parts to read of each number of `x`, whose last axis has them.
static int64_t countParts(Node &n, Tensor x) {
  Expr parts = x.dim(-1);
  n.require(min(parts - 1, 2 - parts),
            "the last size must be 1 for real numbers, or 2 for complex ones",
            parts, 2);
  return parts.getConstant().value_or(2);
}

static Expr requireSamples(Node &n, const Expr &length) {
  n.require(length - 1, "the transform's length is below the least allowed",
            length, 1);
  return n.dimension(length);
}

/// The lines along axis 1 of `x`, which is `[outer, size, inner, 1 or 2]`, as
/// rows that are cut or padded to `length`. If they are `halves` of the spectra
/// of real signals, the other halves are added.
static Tensor extractRows(Node &n, Tensor x, const Expr &length, bool halves) {
  int64_t parts = countParts(n, x);
  Tensor rows = n.map({x.dim(0), x.dim(2), length, parts}, [&](const Index &i) {
    Expr k = halves ? min(i[2], length - i[2]) : i[2];
    Scalar value = x.padded({i[0], k, i[1], i[3]}, 1,
                            Scalar::integer(n, x.getElementType(), 0));
    if (!halves)
      return value;
    Scalar isMirrored = n.scalar(k) != n.scalar(i[2]);
    return select(isMirrored & (n.scalar(i[3]) == 1), -value, value);
  });
  return n.reshape(rows, {x.dim(0) * x.dim(2), length, parts});
}

static Tensor lowerDFT(Node &n, onnx::DFTOp op) {
  Tensor x = n.input(op.getInput());
  n.requireRank(x, 2, INT64_MAX, "input");
  Expr named = -2;
  if (std::optional<Tensor> given = n.optionalInput(op.getAxis()))
    named = n.sizes(n.single(*given, "axis"), "axis").front();
  Axes axis(n, named, x.rank());
  n.require(-axis.contains(x.rank() - 1),
            "'axis' is the last one of the rank, which has the numbers' parts",
            named, x.rank());
  Shape shape(x.shape());
  shape.back() = 1;
  Shape split = axis.splitAround(shape);
  Expr outer = split[0], size = split[1], inner = split[2];

  bool inverse = op.getInverse() != 0, onesided = op.getOnesided() != 0;
  bool toReal = inverse && onesided;
  std::optional<Tensor> given = n.optionalInput(op.getDftLength());
  Expr length = given ? readSize(n, *given, "dft_length", 1)
                      : requireSamples(n, toReal ? (size - 1) * 2 : size);
  Expr bins = onesided && !inverse ? floorDiv(length, 2) + 1 : length;
  int64_t parts = toReal ? 1 : 2;
  Tensor rows = extractRows(n, n.reshape(x, {outer, size, inner, x.dim(-1)}),
                            length, toReal);
  Tensor y = n.reshape(transformRows(n, rows, bins, parts, inverse),
                       {outer, inner, bins, parts});

  if (bins != size)
    shape = axis.resize(shape, bins);
  shape.back() = parts;
  return n.reshape(n.transpose(y, {0, 2, 1, 3}), shape);
}

static Tensor lowerSTFT(Node &n, onnx::STFTOp op) {
  Tensor x = n.input(op.getSignal());
  // PyTorch exports a real signal without its last axis.
  if (x.rank() == 2)
    x = n.reshape(x, {x.dim(0), x.dim(1), 1});
  n.requireRank(x, 3, 3, "signal");
  int64_t parts = countParts(n, x);
  Expr step = readSize(n, n.input(op.getFrameStep()), "frame_step", 1);
  std::optional<Tensor> window = n.optionalInput(op.getWindow());
  if (window)
    n.requireRank(*window, 1, 1, "window");
  Expr length = window ? window->dim(0) : x.dim(1);
  if (std::optional<Tensor> given = n.optionalInput(op.getFrameLength())) {
    Expr wanted = readSize(n, *given, "frame_length", 1);
    length = window ? n.requireEqual(wanted, length,
                                     "'frame_length' and the window's differ")
                    : wanted;
  }
  length = requireSamples(n, length);
  n.require(x.dim(1) - length, "the signal is shorter than a frame", x.dim(1),
            length);

  Expr count = n.dimension(floorDiv(x.dim(1) - length, step) + 1);
  Tensor frames = n.map({x.dim(0), count, length, parts}, [&](const Index &i) {
    Scalar value = x.padded({i[0], i[1] * step + i[2], i[3]}, 2,
                            Scalar::integer(n, x.getElementType(), 0));
    return window ? value * (*window)({i[2]}) : value;
  });
  Expr bins = op.getOnesided() != 0 ? floorDiv(length, 2) + 1 : length;
  Tensor rows = n.reshape(frames, {x.dim(0) * count, length, parts});
  return n.reshape(transformRows(n, rows, bins, 2, /*inverse=*/false),
                   {x.dim(0), count, bins, 2});
}

static Tensor lowerMelWeightMatrix(Node &n, onnx::MelWeightMatrixOp op) {
  Expr bands = readSize(n, n.input(op.getNumMelBins()), "num_mel_bins", 0);
  Expr length = readSize(n, n.input(op.getDftLength()), "dft_length", 0);
  Expr rate = readSize(n, n.input(op.getSampleRate()), "sample_rate", 1);
  Tensor lower = n.single(n.input(op.getLowerEdgeHertz()), "lower_edge_hertz");
  Tensor upper = n.single(n.input(op.getUpperEdgeHertz()), "upper_edge_hertz");
  auto real = [&](const Expr &x) { return n.scalar(x).to(n.getF64Type()); };

  // The bins at the triangles' corners, which are evenly spaced in mels. The
  // spec leaves them open; these are the reference implementation's.
  Tensor corners = n.map({bands + 2}, [&](const Index &i) {
    Scalar low = 1 + lower({}).to(n.getF64Type()) / 700;
    Scalar high = 1 + upper({}).to(n.getF64Type()) / 700;
    Scalar growth = exp(log(high / low) * real(i[0]) / real(bands + 2));
    return floor(real(length + 1) * (700 * (low * growth - 1)) / real(rate));
  });
  return n.map({floorDiv(length, 2) + 1, bands}, [&](const Index &i) {
    Scalar bin = real(i[0]), left = corners({i[1]});
    Scalar peak = corners({i[1] + 1}), right = corners({i[1] + 2});
    Scalar slope = select(bin < peak, (bin - left) / (peak - left),
                          (right - bin) / (right - peak));
    return select(bin == peak, bin.like(1),
                  select((bin > left) & (bin < right), slope, bin.like(0)));
  });
}

/// The window `a0 - a1 cos(x) + a2 cos(2x)`, whose `peak` is the sum of the
/// three. ONNX's function bodies would give a double only the accuracy of
/// float32.
template <typename OpT>
static Tensor makeWindow(Node &n, OpT op, double peak, double a1, double a2) {
  Expr size = readSize(n, n.input(op.getSize()), "size", 0);
  Expr period = op.getPeriodic() != 0 ? size : size - 1;
  return n.map({size}, [&](const Index &i) {
    auto cosine = [&](int64_t harmonic) {
      return getRootOfUnity(n.scalar(i[0] * harmonic), n.scalar(period)).real;
    };
    // Counted from the peak, that is exact, which an integer type needs.
    return peak - a1 * (1 + cosine(1)) - a2 * (1 - cosine(2));
  });
}

static Tensor lowerHammingWindow(Node &n, onnx::HammingWindowOp op) {
  double alpha = op.getAlpha().convertToDouble();
  double beta = op.getBeta().convertToDouble();
  return makeWindow(n, op, alpha + beta, beta, 0);
}

void addSignals(Registry &ops) {
  ops.add<onnx::BlackmanWindowOp>([](Node &n, onnx::BlackmanWindowOp op) {
    return makeWindow(n, op, 1, 0.5, 0.08);
  });
  ops.add<onnx::HammingWindowOp>(lowerHammingWindow);
  ops.add<onnx::HannWindowOp>([](Node &n, onnx::HannWindowOp op) {
    return makeWindow(n, op, 1, 0.5, 0);
  });
  ops.add<onnx::DFTOp>(lowerDFT).listsFrom(1);
  ops.add<onnx::MelWeightMatrixOp>(lowerMelWeightMatrix).listsFrom(0);
  ops.add<onnx::STFTOp>(lowerSTFT);
}

} // namespace lapidary
