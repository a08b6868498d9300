#include "passes/legalize/ops/ml/Forest.h"

#include "dialects/nn/Routine.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Vectors.h"

#include <cmath>

namespace lapidary {

using nn::Combiner;

/// The threshold at or under which just the numbers below `bound` are.
static double justBelow(double bound) {
  return bound == -INFINITY ? NAN : std::nextafter(bound, -INFINITY);
}

/// The threshold that splits the float32 numbers as `threshold` does.
static double roundDownToFloat(double threshold) {
  APFloat value(threshold);
  bool inexact = false;
  value.convert(APFloat::IEEEsingle(), APFloat::rmTowardNegative, &inexact);
  return value.convertToDouble();
}

Forest::Link Forest::addSplit(const Split &split) {
  splits.push_back(split);
  return std::ssize(splits) - 1;
}

Forest::Split Forest::search(const Branch &branch, ArrayRef<double> members) {
  auto split = [&](double threshold, Link atMost, Link above) {
    return Split{branch.feature, threshold, {atMost, above, branch.no}};
  };
  if (members.empty())
    return split(0, branch.no, branch.no);
  if (members.size() == 1)
    return split(members[0],
                 addSplit(split(justBelow(members[0]), branch.no, branch.yes)),
                 branch.no);
  size_t half = members.size() / 2;
  Link lower = addSplit(search(branch, members.take_front(half)));
  Link upper = addSplit(search(branch, members.drop_front(half)));
  return split(members[half - 1], lower, upper);
}

void Forest::setBranch(int64_t number, const Branch &branch) {
  requireBelow(n, "nodes_featureids", branch.feature, INT32_MAX);
  Reals operands(branch.operands);
  llvm::erase_if(operands, [](double x) { return std::isnan(x); });
  llvm::sort(operands);
  Test test = branch.test;
  Branch plain = branch;
  if (test == Test::Unequal ||
      (!operands.empty() && (test == Test::AtLeast || test == Test::Above)))
    std::swap(plain.yes, plain.no);

  Split split{branch.feature, 0, {plain.yes, plain.no}};
  if (operands.empty() || test >= Test::Equal)
    split = search(plain, operands);
  else if (test == Test::Below || test == Test::AtLeast)
    split.threshold = justBelow(operands[0]);
  else
    split.threshold = operands[0];
  split.children[2] = branch.missingIsTrue ? branch.yes : branch.no;
  splits[number] = split;
}

Forest::Link Forest::addLeaf(ArrayRef<Vote> votes) {
  leaves.emplace_back(votes);
  return ~(std::ssize(leaves) - 1);
}

void Forest::requireNoCycle() const {
  // What is left when the branches that nothing leads to are taken away, again
  // and again, is on a cycle or below one.
  Integers parents(splits.size()), free;
  for (const Split &split : splits)
    for (Link child : split.children)
      if (child >= 0)
        ++parents[child];
  for (auto [number, count] : llvm::enumerate(parents))
    if (count == 0)
      free.push_back(number);
  while (!free.empty())
    for (Link child : splits[free.pop_back_val()].children)
      if (child >= 0 && --parents[child] == 0)
        free.push_back(child);
  auto *left = llvm::find_if(parents, [](int64_t count) { return count > 0; });
  if (left != parents.end())
    n.reject("the branches form a cycle, which leads to branch number {0}",
             left - parents.begin());
}

/// Each step down a tree waits for the last, so this many are walked together.
constexpr int64_t abreast = 8;

/// A walk is at a place: a row of `branches` from 1 on, or the complement of a
/// leaf's first vote.
struct Forest::Tables {
  /// A feature, and how far away the place of each child is. Row 0 leads
  /// nowhere, so that a walk that has ended keeps step with the others, and no
  /// branch of the code depends on the data.
  Tensor branches, thresholds;
  /// The first place of each tree.
  Tensor trees;
  /// A vote's target, or its complement if the leaf has another vote.
  Tensor targets, weights;
};

Forest::Tables Forest::tabulate(Type real, Combiner combiner) const {
  double nothing =
      cast<FloatAttr>(getIdentity(combiner, n.getF64Type())).getValueAsDouble();
  Integers firstVotes, targets;
  Reals weights;
  for (ArrayRef<Vote> votes : leaves) {
    firstVotes.push_back(std::ssize(targets));
    // A classifier's leaf has a vote for each class, and most are 0.
    for (const Vote &vote : votes) {
      if (vote.weight == nothing)
        continue;
      targets.push_back(~vote.target);
      weights.push_back(vote.weight);
    }
    if (firstVotes.back() == std::ssize(targets)) {
      targets.push_back(~0);
      weights.push_back(nothing);
    }
    targets.back() = ~targets.back();
  }
  auto place = [&](Link link) {
    return link < 0 ? ~firstVotes[~link] : link + 1;
  };

  Integers records(4), trees = llvm::map_to_vector<0>(roots, place);
  Reals bounds(1);
  for (const Split &split : splits) {
    records.push_back(split.feature);
    for (Link child : split.children)
      records.push_back(place(child) - std::ssize(bounds));
    bounds.push_back(real.isF32() ? roundDownToFloat(split.threshold)
                                  : split.threshold);
  }
  trees.resize(llvm::alignTo(roots.size(), abreast), place(emptyLeaf));
  Type word = n.getI32Type();
  return {n.reshape(makeTable(n, records, word), {std::ssize(bounds), 4}),
          makeTable(n, bounds, real), makeTable(n, trees, word),
          makeTable(n, targets, word), makeTable(n, weights, real)};
}

/// Moves each of `places` on by what `step` gives, until all are at leaves.
static void descend(Routine &r, ArrayRef<Routine::Variable> places,
                    function_ref<Scalar(const Expr &)> step) {
  auto anyIsBranch = [&] {
    Scalar common = *places.front();
    for (Routine::Variable place : places.drop_front())
      common = common & *place;
    return common >= 0;
  };
  r.loopWhile(anyIsBranch, [&] {
    for (Routine::Variable place : places)
      place.set(*place + step(r.builder.index(max(*place, 0))));
  });
}

Tensor Forest::walk(Tensor samples, int64_t targets, Combiner combiner,
                    int64_t groupSize) const {
  Tables tables = tabulate(samples.getElementType(), combiner);
  Type wide = n.getF64Type(), word = n.getI32Type();
  Routine r(n);
  // Successive tasks walk the same trees, which thus stay in the cache.
  Shape tasks = {ceilDiv(tables.trees.dim(0), groupSize), samples.dim(0)};
  Routine::Buffer scores = r.result({tasks[0], tasks[1], targets}, wide);
  r.run(tasks, [&](const Index &i) {
    Scalar none(n, arith::ConstantOp::create(n, getIdentity(combiner, wide)));
    r.loop(targets, [&](const Expr &k) { scores.set({i[0], i[1], k}, none); });
    auto addVotes = [&](Scalar first) {
      Routine::Variable vote = r.variable(first);
      auto addAndTellIfMore = [&] {
        Scalar target = tables.targets({n.index(*vote)});
        Index at = {i[0], i[1], n.index(max(target, target ^ -1))};
        Scalar weight = tables.weights({n.index(*vote)}).to(wide);
        scores.set(at, combine(combiner, scores(at), weight));
        return target < 0;
      };
      r.loopWhile(addAndTellIfMore, [&] { vote.set(*vote + 1); });
    };
    auto step = [&](const Expr &at) {
      Scalar x = samples({i[1], n.index(tables.branches({at, 0}))});
      Scalar child =
          (!(x <= tables.thresholds({at}))).to(word) + isNan(x).to(word);
      return tables.branches({at, n.index(child) + 1});
    };
    Expr first = i[0] * groupSize,
         end = min(first + groupSize, tables.trees.dim(0));
    r.loop(ceilDiv(end - first, abreast), [&](const Expr &k) {
      auto places = llvm::map_to_vector(llvm::seq(abreast), [&](int64_t lane) {
        return r.variable(tables.trees({first + k * abreast + lane}));
      });
      descend(r, places, step);
      for (Routine::Variable place : places)
        addVotes(*place ^ -1);
    });
  });
  return scores.finished();
}

Tensor Forest::evaluate(Tensor samples, int64_t targets,
                        StringRef aggregate) const {
  requireNoCycle();
  int64_t features = 0, trees = std::ssize(roots);
  for (const Split &split : splits)
    features = std::max(features, split.feature + 1);
  n.require(samples.dim(1) - features,
            "the input has fewer features than the trees test", samples.dim(1),
            features);

  requireOneOf(n, "aggregate_function", aggregate, aggregates);
  bool sums = aggregate == "SUM" || aggregate == "AVERAGE";
  Combiner extreme = aggregate == "MIN" ? Combiner::Min : Combiner::Max;
  Combiner combiner = sums ? Combiner::Add : extreme;
  // Groups give a few samples enough tasks, but each costs a set of scores.
  constexpr int64_t mostGroups = 16, smallestGroup = 2 * abreast,
                    largestGroup = 128;
  Tensor groups = walk(samples, targets, combiner,
                       std::clamp((trees / abreast / mostGroups + 1) * abreast,
                                  smallestGroup, largestGroup));
  return n.map({samples.dim(0), targets}, [&](const Index &i) {
    Scalar score = n.reduce(combiner, {groups.dim(0)}, [&](const Index &k) {
      return groups({k[0], i[0], i[1]});
    });
    if (aggregate == "AVERAGE")
      score = score / std::max<int64_t>(trees, 1);
    if (!sums) {
      Scalar hasNoVote = score == (aggregate == "MIN" ? INFINITY : -INFINITY);
      score = select(hasNoVote, score.like(0), score);
    }
    return score.to(samples.getElementType());
  });
}

} // namespace lapidary
