// Support vector machines, whose attributes are laid out as LIBSVM's models
// are.

#include "dialects/nn/Routine.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Vectors.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/elementwise/Activations.h"
#include "passes/legalize/ops/elementwise/Powers.h"
#include "passes/legalize/ops/ml/Scores.h"

namespace lapidary {

/// The kernel of each sample with each of the `count` support vectors.
template <typename OpT>
static Tensor applyKernel(Node &n, OpT op, Tensor x, int64_t count) {
  StringRef kind = requireOneOf(n, "kernel_type", op.getKernelType(),
                                {"LINEAR", "POLY", "RBF", "SIGMOID"});
  Reals parameters = readReals(n, op.getKernelParams());
  if (!parameters.empty())
    requireLength(n, "kernel_params", parameters.size(), 3);
  parameters.resize(3);
  double gamma = parameters[0], offset = parameters[1], degree = parameters[2];
  Reals vectors = readReals(n, op.getSupportVectors());
  if (kind == "RBF") {
    Tensor table = makeFeatureTable(n, x, vectors, count, "support_vectors");
    return n.map({x.dim(0), count}, [&](const Index &i) {
      return exp(-gamma * n.sum({table.dim(0)}, [&](const Index &k) {
        Scalar difference = x({i[0], k[0]}) - table({k[0], i[1]});
        return difference * difference;
      }));
    });
  }
  Tensor products = multiplyByRows(n, x, vectors, count, "support_vectors");
  if (kind == "LINEAR")
    return products;
  return n.map(products.shape(), [&](const Index &i) {
    Scalar scaled = gamma * products(i) + offset;
    return kind == "POLY" ? power(scaled, degree) : tanh(scaled);
  });
}

static Tensor lowerSVMRegressor(Node &n, onnx::SVMRegressorOp op) {
  Tensor x = readSamples(n, op.getX());
  int64_t count = requireAtLeast(n, "n_supports", op.getNSupports(), 0);
  Reals coefficients = readReals(n, op.getCoefficients());
  if (count != 0) {
    requireLength(n, "coefficients", coefficients.size(), count);
    x = applyKernel(n, op, x, count);
  }
  Tensor y =
      addOffsets(n, multiplyByRows(n, x, coefficients, 1, "coefficients"),
                 readReals(n, op.getRho()), "rho");
  if (op.getOneClass() != 0)
    y = n.map(y.shape(), [&](const Index &i) {
      return select(y(i) > 0, y(i).like(1), y(i).like(-1));
    });
  return applyPostTransform(n, y, op.getPostTransform());
}

/// The number of the contest between the classes `first < second`.
static Expr numberContest(const Expr &first, const Expr &second,
                          const Expr &classes) {
  return first * classes - floorDiv(first * (first + 1), 2) + second - first -
         1;
}

/// The margin by which the first class wins, in the contest of each two.
static Tensor scoreContests(Node &n, onnx::SVMClassifierOp op, Tensor x,
                            int64_t classes) {
  ArrayRef<int64_t> sizes = *op.getVectorsPerClass();
  requireLength(n, "vectors_per_class", sizes.size(), classes);
  requireBelow(n, "vectors_per_class", sizes, INT32_MAX);
  Integers bounds = {0};
  for (int64_t size : sizes)
    bounds.push_back(bounds.back() + size);
  int64_t count = bounds.back(), contests = classes * (classes - 1) / 2;
  Reals given = readReals(n, op.getCoefficients());
  requireLength(n, "coefficients", given.size(), (classes - 1) * count);
  // A vector has a coefficient against each class but its own.
  Tensor coefficients =
      n.reshape(makeTable(n, given, x.getElementType()), {classes - 1, count});
  Tensor kernels = applyKernel(n, op, x, count), starts = makeTable(n, bounds);

  Routine r(n);
  Routine::Buffer sums = r.result({x.dim(0), contests}, x.getElementType());
  r.run({x.dim(0), classes - 1}, [&](const Index &i) {
    const Expr &first = i[1];
    r.loop(first + 1, classes, [&](const Expr &second) {
      Routine::Variable sum =
          r.variable(Scalar::constant(n, n.getF64Type(), 0));
      auto addVectors = [&](const Expr &own, const Expr &row) {
        r.loop(n.index(starts({own})), n.index(starts({own + 1})),
               [&](const Expr &k) {
                 Scalar term = coefficients({row, k}) * kernels({i[0], k});
                 sum.set(*sum + term.to(n.getF64Type()));
               });
      };
      addVectors(first, second - 1);
      addVectors(second, first);
      sums.set({i[0], numberContest(first, second, classes)},
               (*sum).to(x.getElementType()));
    });
  });
  return addOffsets(n, sums.finished(), readReals(n, op.getRho()), "rho");
}

/// `[samples, classes, classes]`: how each class fares against each other,
/// given the share of the first in each contest. Against itself it gets 0.
static Tensor tabulateContests(Node &n, Tensor shares, int64_t classes) {
  return n.map({shares.dim(0), classes, classes}, [&](const Index &i) {
    Expr first = min(min(i[1], i[2]), classes - 2);
    Scalar contest = n.scalar(
        numberContest(first, max(max(i[1], i[2]), first + 1), classes));
    Scalar share = shares({i[0], n.index(contest)});
    Scalar own = n.scalar(i[1]), other = n.scalar(i[2]);
    return select(own == other, share.like(0),
                  select(own < other, share, 1 - share));
  });
}

namespace {

/// Finds the probabilities `p` of the classes from those of their contests, by
/// the second method of Wu, Lin and Weng (2004): it minimizes `p'Qp` where `p`
/// adds up to 1, a coordinate at a time. Its result depends on when it stops,
/// which is when LIBSVM does.
struct Coupling {
  void solve() const;
  /// Computes `Qp`, and returns `p'Qp`.
  Scalar evaluate() const;
  /// Improves coordinate `t`, and keeps `Qp` and the objective up to date.
  void improve(const Expr &t, Routine::Variable objective) const;

  Routine &r;
  Tensor q;
  Routine::Buffer p, qp;
  Expr sample;
  int64_t classes;
};

} // namespace

Scalar Coupling::evaluate() const {
  Scalar zero = Scalar::constant(r.builder, q.getElementType(), 0);
  Routine::Variable objective = r.variable(zero);
  r.loop(classes, [&](const Expr &t) {
    Routine::Variable sum = r.variable(zero);
    r.loop(classes, [&](const Expr &j) {
      sum.set(*sum + q({sample, t, j}) * p({sample, j}));
    });
    qp.set({sample, t}, *sum);
    objective.set(*objective + p({sample, t}) * *sum);
  });
  return *objective;
}

void Coupling::improve(const Expr &t, Routine::Variable objective) const {
  Scalar slope = qp({sample, t}), curvature = q({sample, t, t});
  Scalar step = (*objective - slope) / curvature, total = 1 + step;
  objective.set((*objective + step * (step * curvature + 2 * slope)) /
                (total * total));
  p.set({sample, t}, p({sample, t}) + step);
  r.loop(classes, [&](const Expr &j) {
    qp.set({sample, j}, (qp({sample, j}) + step * q({sample, t, j})) / total);
    p.set({sample, j}, p({sample, j}) / total);
  });
}

void Coupling::solve() const {
  TensorBuilder &b = r.builder;
  double share = 1 / static_cast<double>(classes);
  Scalar start = Scalar::constant(b, q.getElementType(), share);
  r.loop(classes, [&](const Expr &t) { p.set({sample, t}, start); });
  Routine::Variable objective = r.variable(start);
  Routine::Variable left =
      r.variable(b.scalar(std::max<int64_t>(classes, 100)));
  auto isUnsettled = [&] {
    objective.set(evaluate());
    Routine::Variable error = r.variable(start.like(0));
    r.loop(classes, [&](const Expr &t) {
      error.set(max(*error, abs(qp({sample, t}) - *objective)));
    });
    return (*left > 0) & (*error >= 0.005 * share);
  };
  r.loopWhile(isUnsettled, [&] {
    r.loop(classes, [&](const Expr &t) { improve(t, objective); });
    left.set(*left - 1);
  });
}

static Tensor estimateProbabilities(Node &n, onnx::SVMClassifierOp op,
                                    Tensor margins, int64_t classes) {
  auto read = [&](std::optional<ArrayRef<float>> values, StringRef name) {
    requireLength(n, name, orEmpty(values).size(), margins.dim(1).getOffset());
    return makeTable(n, readReals(n, values), n.getF64Type());
  };
  Tensor a = read(op.getProbA(), "prob_a"), b = read(op.getProbB(), "prob_b");
  Tensor shares = n.map(margins.shape(), [&](const Index &i) {
    Scalar x = margins(i).to(n.getF64Type()) * a({i[1]}) + b({i[1]});
    return min(max(sigmoid(-x), 1e-7), 1 - 1e-7);
  });
  Tensor wins = tabulateContests(n, shares, classes);
  Tensor losses = n.map({margins.dim(0), classes}, [&](const Index &i) {
    return n.sum({classes}, [&](const Index &j) {
      return wins({i[0], j[0], i[1]}) * wins({i[0], j[0], i[1]});
    });
  });
  Tensor q = n.map(wins.shape(), [&](const Index &i) {
    return select(n.scalar(i[1]) == n.scalar(i[2]), losses({i[0], i[1]}),
                  -wins(i) * wins({i[0], i[2], i[1]}));
  });

  Routine r(n);
  Routine::Buffer p = r.result(losses.shape(), n.getF64Type());
  Routine::Buffer qp = r.result(losses.shape(), n.getF64Type());
  r.run({margins.dim(0)},
        [&](const Index &i) { Coupling{r, q, p, qp, i[0], classes}.solve(); });
  return p.finished();
}

static Tensor countVotes(Node &n, Tensor margins, int64_t classes) {
  Tensor firstWins = n.map(margins.shape(), [&](const Index &i) {
    return (margins(i) > 0).to(n.getI32Type());
  });
  Tensor wins = tabulateContests(n, firstWins, classes);
  return n.map({margins.dim(0), classes}, [&](const Index &i) {
    return n.sum({classes},
                 [&](const Index &j) { return wins({i[0], i[1], j[0]}); });
  });
}

static Results lowerSVMClassifier(Node &n, onnx::SVMClassifierOp op) {
  Tensor x = readSamples(n, op.getX());
  Integers labels =
      readLabels(n, op.getClasslabelsInts(), op.getClasslabelsStrings());
  int64_t classes = std::ssize(labels);
  auto finish = [&](Tensor ranking, Tensor scores) {
    return Results{chooseLabels(n, ranking, labels),
                   applyPostTransform(n, scores, op.getPostTransform())};
  };
  if (llvm::all_of(orEmpty(op.getVectorsPerClass()),
                   [](int64_t size) { return size == 0; })) {
    Tensor products = multiplyByRows(n, x, readReals(n, op.getCoefficients()),
                                     classes, "coefficients");
    Tensor scores = addOffsets(n, products, readReals(n, op.getRho()), "rho");
    return finish(scores, scores);
  }

  if (classes == 1)
    n.reject("there is 1 class label, but support vectors need 2 or more");
  Tensor margins = scoreContests(n, op, x, classes);
  Tensor votes = countVotes(n, margins, classes);
  if (!orEmpty(op.getProbA()).empty() || !orEmpty(op.getProbB()).empty())
    return finish(votes, estimateProbabilities(n, op, margins, classes));
  return finish(votes,
                classes == 2 ? scoreBothClasses(n, margins, 0) : margins);
}

void addSupportVectors(Registry &ops) {
  ops.add<onnx::SVMClassifierOp>(lowerSVMClassifier).condition(probitCondition);
  ops.add<onnx::SVMRegressorOp>(lowerSVMRegressor).condition(probitCondition);
}

} // namespace lapidary
