// Ops that spread each element over a window of a larger image. They are
// computed from the side of the image, so that no two tasks write one element.

#include "dialects/nn/Constants.h"
#include "dialects/nn/Formula.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Complex.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/images/Window.h"

#include <numeric>

namespace lapidary {
namespace {

/// The taps of a window that reach one pixel, along one axis. They solve
/// `position * stride + tap * dilation == pixel`, and so are evenly spaced.
class ReachingTaps {
public:
  ReachingTaps(const Window &window, size_t axis);

  /// The most that there are for any pixel.
  Expr count() const { return ceilDiv(kernel, tapStep); }
  /// The tap and the position of solution `k`. Where there is no such
  /// solution, one of them is out of range.
  std::pair<Expr, Expr> locate(const Expr &pixel, const Expr &k) const;

private:
  Expr kernel, before;
  /// Only the pixels at multiples of this are reached at all.
  int64_t spacing;
  int64_t tapStep, positionStep;
};

/// A ConvTranspose with its checked operands. Its results have their channels
/// last, as those of a Conv have.
class TransposedConvolution {
public:
  TransposedConvolution(Node &n, onnx::ConvTransposeOp op);
  Tensor lower() const;

private:
  void findImage(onnx::ConvTransposeOp op);
  bool hasEvenPhases() const;
  Tensor convolveEachPhase() const;
  Tensor multiplyAndOverlap() const;
  Scalar addBias(Scalar sum, const Expr &group, const Expr &feature) const {
    return bias ? sum + (*bias)(group * width + feature) : sum;
  }

  Node &n;
  Tensor x, w;
  std::optional<Tensor> bias;
  Window window;
  /// The groups, and the channels of each in the input and in the result.
  Expr groups, depth, width;
  /// The spatial sizes of the result.
  Shape image;
};

} // namespace

/// The number whose product with `value` is 1, modulo the coprime `modulus`.
static int64_t invert(int64_t value, int64_t modulus) {
  int64_t inverse = 1, next = 0;
  while (modulus != 0) {
    inverse = std::exchange(next, inverse - value / modulus * next);
    value = std::exchange(modulus, value % modulus);
  }
  return inverse;
}

ReachingTaps::ReachingTaps(const Window &window, size_t axis)
    : kernel(window.kernel[axis]), before(window.before[axis]),
      spacing(std::gcd(window.strides[axis].getOffset(),
                       window.dilations[axis].getOffset())),
      tapStep(window.strides[axis].getOffset() / spacing),
      positionStep(window.dilations[axis].getOffset() / spacing) {}

std::pair<Expr, Expr> ReachingTaps::locate(const Expr &pixel,
                                           const Expr &k) const {
  Expr at = floorDiv(pixel + before, spacing);
  Expr first = mod(at * invert(positionStep, tapStep), tapStep);
  return {first + k * tapStep + mod(pixel + before, spacing) * kernel,
          floorDiv(at - first * positionStep, tapStep) - k * positionStep};
}

/// The sum of all that reaches `pixel` from `blocks`, whose shape is that of
/// `outer`, then the kernel, then the window's positions.
static Scalar sumOverlaps(Node &n, const Window &window, Tensor blocks,
                          ArrayRef<Expr> outer, ArrayRef<Expr> pixel) {
  Shape counts;
  for (size_t axis = 0; axis < pixel.size(); ++axis)
    counts.push_back(ReachingTaps(window, axis).count());
  Type type = blocks.getElementType();
  nn::Combiner add = type.isInteger(1) ? nn::Combiner::Max : nn::Combiner::Add;
  return n.reduce(add, counts, [&](const Index &k) {
    Index taps(k.size()), position(k.size());
    for (size_t axis = 0; axis < k.size(); ++axis)
      std::tie(taps[axis], position[axis]) =
          ReachingTaps(window, axis).locate(pixel[axis], k[axis]);
    return blocks.padded(join({outer, taps, position}), outer.size(),
                         Scalar::integer(n, type, 0));
  });
}

static Tensor lowerCol2Im(Node &n, onnx::Col2ImOp op) {
  Tensor list = n.input(op.getImageShape());
  Shape image = n.sizes(list, "image_shape");
  // The time to compile a window of dynamic sizes grows steeply with its axes.
  if (!list.count().getConstant() && image.size() > 3)
    n.reject("the length of 'image_shape' is not fixed, and is above 3");
  Shape kernel = requireSizes(n, n.input(op.getBlockShape()), std::ssize(image),
                              "block_shape");
  for (Expr &size : llvm::concat<Expr>(image, kernel))
    size = n.dimension(size);
  WindowAttributes given{op.getStrides(), op.getDilations(), op.getPads(), ""};
  Window window(n, kernel, given);
  window.slideOver(n, image, given);
  if (holdsStrings(op.getInput()))
    for (auto [axis, stride] : llvm::enumerate(window.strides))
      n.require(
          max(stride - window.getSpan(axis), 1 - window.positions[axis]),
          "strings have no sum, but the blocks are longer than the stride",
          window.getSpan(axis), stride);

  return applyToParts(n, op.getInput(), [&](Tensor x, bool) {
    n.requireRank(x, 3, 3, "input");
    Shape outer = {x.dim(0), n.dimension(floorDiv(x.dim(1), product(kernel)))};
    x = requireShape(
        n, x, {outer[0], outer[1] * product(kernel), product(window.positions)},
        "input");
    Tensor blocks = n.reshape(x, join({outer, kernel, window.positions}));
    return n.map(join({outer, image}), [&](ArrayRef<Expr> i) {
      return sumOverlaps(n, window, blocks, i.take_front(2), i.drop_front(2));
    });
  });
}

static ArrayRef<Expr> getKernel(Node &n, Tensor x, Tensor w) {
  n.requireRank(x, 3, INT64_MAX, "X");
  n.requireRank(w, x.rank(), x.rank(), "W");
  return w.shape().drop_front(2);
}

TransposedConvolution::TransposedConvolution(Node &n, onnx::ConvTransposeOp op)
    : n(n), x(n.input(op.getX())), w(n.input(op.getW())),
      bias(n.optionalInput(op.getB())),
      window(n, getKernel(n, x, w), WindowAttributes::of(op)),
      groups(requireAtLeast(n, "group", op.getGroup(), 1)), width(w.dim(1)) {
  window.requireKernel(n, op.getKernelShape());
  window.positions = Shape(x.shape().drop_front(2));
  n.requireEqual(x.dim(1), w.dim(0), "'X' and 'W' differ in their channels");
  depth = requireQuotient(n, w.dim(0), op.getGroup(),
                          "the channels do not divide into the groups");
  if (bias)
    bias = requireShape(n, *bias, groups * width, "B");
  findImage(op);
}

void TransposedConvolution::findImage(onnx::ConvTransposeOp op) {
  size_t rank = window.kernel.size();
  Shape extra =
      requireList(n, "output_padding", op.getOutputPadding(), rank, 0);
  // Some exporters list the batch and the channels too.
  std::optional<ArrayRef<int64_t>> given = op.getOutputShape();
  if (given && given->size() == rank + 2)
    given = given->drop_front(2);
  Shape sizes = requireList(n, "output_shape", given, rank, 0);

  bool isSame = op.getAutoPad().starts_with("SAME");
  for (auto [axis, count, stride, before] :
       llvm::enumerate(window.positions, window.strides, window.before)) {
    Expr whole = (count - 1) * stride + window.getSpan(axis) + extra[axis];
    if (!given && !isSame) {
      image.push_back(n.dimension(whole - before - window.after[axis]));
      continue;
    }
    image.push_back(given ? sizes[axis] : count * stride);
    // What `output_shape` asks for beyond the whole is added at the end.
    Expr excess = given ? max(whole - image.back(), 0) : whole - image.back();
    before = op.getAutoPad() == "SAME_UPPER" ? floorDiv(excess, 2)
                                             : ceilDiv(excess, 2);
  }
}

/// A pixel's phase is its index modulo the stride. Returns whether the pixels
/// of all phases take equally many taps, from the same positions.
bool TransposedConvolution::hasEvenPhases() const {
  return llvm::all_of(llvm::seq(image.size()), [&](size_t axis) {
    const Expr &stride = window.strides[axis];
    return stride == 1 || (window.dilations[axis] == 1 &&
                           mod(window.kernel[axis], stride) == 0);
  });
}

/// The pixels of one phase are an ordinary convolution with every stride-th tap
/// of the reversed kernel. Computed side by side, the phases are the image.
Tensor TransposedConvolution::convolveEachPhase() const {
  Shape interleaved, covered, first, taps;
  for (auto [size, kernel, stride, before] :
       llvm::zip_equal(image, window.kernel, window.strides, window.before)) {
    first.push_back(floorDiv(before, stride));
    Expr steps = n.dimension(ceilDiv(before + size, stride) - first.back());
    interleaved.append({steps, stride});
    covered.push_back(steps * stride);
    taps.push_back(floorDiv(kernel, stride));
  }
  Tensor phases =
      n.map(join({x.dim(0), interleaved, groups, width}), [&](const Index &i) {
        const Expr &group = i[i.size() - 2];
        auto pixel = [&](const Index &k) {
          Index at = {i[0], group * depth + k.back()};
          for (auto [axis, count] : llvm::enumerate(taps))
            at.push_back(first[axis] + i[1 + 2 * axis] -
                         (count - 1 - k[axis]) * window.dilations[axis]);
          return x.padded(at, 2, Scalar::constant(n, x.getElementType(), 0));
        };
        auto weight = [&](const Index &k) {
          Index at = {group * depth + k.back(), i.back()};
          for (auto [axis, count] : llvm::enumerate(taps))
            at.push_back(i[2 + 2 * axis] +
                         (count - 1 - k[axis]) * window.strides[axis]);
          return w(at);
        };
        return addBias(n.dot(join({taps, depth}), pixel, weight), group,
                       i.back());
      });
  Expr features = groups * width;
  return n.view(n.reshape(phases, join({x.dim(0), covered, features})),
                join({x.dim(0), image, features}), [&](Index i) {
                  for (auto [axis, stride] : llvm::enumerate(window.strides))
                    i[1 + axis] += mod(window.before[axis], stride);
                  return i;
                });
}

/// One matrix product gives each position's block, and Col2Im adds them up.
Tensor TransposedConvolution::multiplyAndOverlap() const {
  size_t rank = image.size();
  Expr length = product(window.kernel) * width;
  Tensor matrix = n.reshape(toChannelsLast(n, w), {w.dim(0), length});
  Tensor rows = n.map(
      join({x.dim(0), window.positions, groups, length}),
      [&](ArrayRef<Expr> i) {
        auto channel = [&](const Index &k) {
          return i[1 + rank] * depth + k[0];
        };
        return n.dot(
            depth,
            [&](const Index &k) {
              return x(join({i[0], channel(k), i.slice(1, rank)}));
            },
            [&](const Index &k) { return matrix({channel(k), i.back()}); });
      });
  Tensor blocks = n.view(
      rows, join({x.dim(0), groups, width, window.kernel, window.positions}),
      [&](ArrayRef<Expr> i) {
        Expr tap = linearize(i.slice(3, rank), window.kernel);
        return join({i[0], i.take_back(rank), i[1], tap * width + i[2]});
      });
  Tensor y =
      n.map(join({x.dim(0), image, groups, width}), [&](ArrayRef<Expr> i) {
        const Expr &group = i[1 + rank];
        return addBias(sumOverlaps(n, window, blocks, {i[0], group, i.back()},
                                   i.slice(1, rank)),
                       group, i.back());
      });
  return n.reshape(y, join({x.dim(0), image, groups * width}));
}

/// Neither way multiplies the zeros that a stride puts between the inputs.
Tensor TransposedConvolution::lower() const {
  // The phases multiply zeros round the image, which are no terms of the sum,
  // and so must not meet an infinity.
  auto literal = nn::skipReshapes(w.getValue()).getDefiningOp<nn::ConstantOp>();
  bool hasPhases =
      hasEvenPhases() && literal && holdsFiniteFloats(literal.getValue());
  return toChannelsFirst(n, hasPhases ? convolveEachPhase()
                                      : multiplyAndOverlap());
}

static Tensor lowerConvTranspose(Node &n, onnx::ConvTransposeOp op) {
  return TransposedConvolution(n, op).lower();
}

void addTransposedConvolution(Registry &ops) {
  ops.add<onnx::ConvTransposeOp>(lowerConvTranspose).listsFrom(2);
  ops.add<onnx::Col2ImOp>(lowerCol2Im)
      .listsFrom(1)
      .condition(
          "If only the run knows the length of `image_shape`, it is at most 3.")
      .condition("Blocks of strings must not overlap.");
}

} // namespace lapidary
