// Ops that draw random numbers.

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/random/RandomStream.h"
#include "passes/legalize/ops/reductions/Reductions.h"
#include "passes/legalize/ops/reductions/Scans.h"
#include "passes/legalize/ops/sorting/Ordering.h"

namespace lapidary {

/// The stream of an op whose seed is a float.
template <typename OpT> static RandomStream getStream(Node &n, OpT op) {
  std::optional<APFloat> seed = op.getSeed();
  if (!seed)
    return {n, std::nullopt};
  return {n, seed->bitcastToAPInt().getZExtValue()};
}

/// The attribute `shape`, or the shape of the input.
template <typename OpT> static Shape getResultShape(Node &n, OpT op) {
  if constexpr (requires { op.getInput(); })
    return Shape(n.input(op.getInput()).shape());
  else
    return requireList(n, "shape", op.getShape(), op.getShape().size(), 0);
}

template <typename OpT> static Tensor lowerUniform(Node &n, OpT op) {
  Shape shape = getResultShape(n, op);
  RandomStream stream = getStream(n, op);
  double low = op.getLow().convertToDouble();
  double high = op.getHigh().convertToDouble();
  Type type = n.getDeclaredType();
  return n.map(shape, type, [&](const Index &i) {
    Scalar u = stream.uniform(linearize(i, shape));
    Scalar x = (low + u * (high - low)).roundedTo(type);
    // The interval is open at the top, however few bits the type has.
    return select(x == u.like(high).roundedTo(type), x.like(low), x);
  });
}

template <typename OpT> static Tensor lowerNormal(Node &n, OpT op) {
  Shape shape = getResultShape(n, op);
  RandomStream stream = getStream(n, op);
  return n.map(shape, [&](const Index &i) {
    return op.getMean().convertToDouble() +
           op.getScale().convertToDouble() * stream.normal(linearize(i, shape));
  });
}

static Tensor lowerBernoulli(Node &n, onnx::BernoulliOp op) {
  Tensor p = n.input(op.getInput());
  RandomStream stream = getStream(n, op);
  return n.map(p.shape(), [&](const Index &i) {
    Scalar u = stream.uniform(linearize(i, p.shape()));
    return u < p(i).to(u.getType());
  });
}

/// The running sums of the exponentials of each row, up to a factor.
static Tensor accumulateOdds(Node &n, Tensor logits) {
  Tensor highest =
      Reduction(n, logits.shape(), 1).reduce(nn::Combiner::Max, logits);
  Tensor odds = n.map({logits.dim(0), logits.dim(1), 1}, [&](const Index &i) {
    Scalar top = highest({i[0], 0}).to(n.getF64Type());
    Scalar logit = logits({i[0], i[1]}).to(n.getF64Type());
    return select(logit == top, top.like(1), exp(logit - top));
  });
  return n.reshape(Scan()(n, odds), logits.shape());
}

static Tensor lowerMultinomial(Node &n, onnx::MultinomialOp op) {
  Tensor logits = n.input(op.getInput());
  n.requireRank(logits, 2, 2, "input");
  Expr last = logits.dim(1) - 1;
  n.require(last, "there are fewer classes than needed", logits.dim(1), 1);
  Shape shape = {logits.dim(0),
                 requireAtLeast(n, "sample_size", op.getSampleSize(), 0)};
  Tensor sums = accumulateOdds(n, logits);
  RandomStream stream = getStream(n, op);
  auto pick = [&](Routine &r, const Index &i) {
    Scalar u = stream.uniform(linearize(i, shape));
    Scalar drawn = u * sums({i[0], last});
    return findPartitionPoint(r, n.scalar(0), n.scalar(last), [&](Scalar k) {
      return sums({i[0], n.index(k)}) <= drawn;
    });
  };
  return Routine::map(n, shape, n.getI64Type(), pick);
}

static Results lowerDropout(Node &n, onnx::DropoutOp op) {
  Tensor x = n.input(op.getData());
  std::optional<Tensor> training = n.optionalInput(op.getTrainingMode());
  std::optional<Tensor> given = n.optionalInput(op.getRatio());
  if (!training || n.number(*training) == 0 || (given && n.number(*given) == 0))
    return {x, n.map(x.shape(), [&](const Index &) {
              return Scalar::integer(n, n.getI1Type(), 1);
            })};

  training = n.single(*training, "training_mode");
  if (given)
    given = n.single(*given, "ratio");
  Tensor ratio = n.map({}, [&](const Index &) {
    Type real = n.getF64Type();
    Scalar share =
        given ? (*given)({}).to(real) : Scalar::constant(n, real, 0.5);
    return select((*training)({}), share, share.like(0));
  });
  Expr percent = n.size([&] { return floor(ratio({}) * 100); });
  n.require(min(percent, 99 - percent),
            "'ratio', in percent, must be from 0 to below the limit", percent,
            100);

  RandomStream stream(n, op.getSeed());
  Tensor mask = n.map(x.shape(), [&](const Index &i) {
    Scalar u = stream.uniform(linearize(i, x.shape()));
    return u >= ratio({});
  });
  Tensor y = n.map(x.shape(), [&](const Index &i) {
    Scalar value = x(i), kept = value * mask(i).to(value.getType());
    return kept * (1 / (1 - ratio({}))).to(value.getType());
  });
  return {y, mask};
}

void addRandom(Registry &ops) {
  using namespace onnx;
  ops.add<RandomUniformOp>(lowerUniform<RandomUniformOp>);
  ops.add<RandomUniformLikeOp>(lowerUniform<RandomUniformLikeOp>);
  ops.add<RandomNormalOp>(lowerNormal<RandomNormalOp>);
  ops.add<RandomNormalLikeOp>(lowerNormal<RandomNormalLikeOp>);
  ops.add<BernoulliOp>(lowerBernoulli);
  ops.add<MultinomialOp>(lowerMultinomial);
  ops.add<DropoutOp>(lowerDropout).listsFrom(1);
}

} // namespace lapidary
