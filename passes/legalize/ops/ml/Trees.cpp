// The tree ensembles. Their attributes are checked here, and read into a
// Forest.

#include "passes/legalize/core/Checks.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/ml/Forest.h"
#include "passes/legalize/ops/ml/Scores.h"

#include <cmath>
#include <set>

namespace lapidary {

/// The list `name`, which must have `length` elements.
static ArrayRef<int64_t> readColumn(const Node &n, const Twine &name,
                                    std::optional<ArrayRef<int64_t>> values,
                                    size_t length) {
  requireLength(n, name.str(), orEmpty(values).size(), length);
  return orEmpty(values);
}

/// The branches of `op`, with the attributes that all ensembles have in common.
template <typename OpT>
static SmallVector<Forest::Branch, 0> readBranches(const Node &n, OpT op,
                                                   size_t count) {
  auto features =
      readColumn(n, "nodes_featureids", op.getNodesFeatureids(), count);
  auto yes =
      readColumn(n, "nodes_truenodeids", op.getNodesTruenodeids(), count);
  auto no =
      readColumn(n, "nodes_falsenodeids", op.getNodesFalsenodeids(), count);
  ArrayRef<int64_t> missing = orEmpty(op.getNodesMissingValueTracksTrue());
  if (!missing.empty())
    requireLength(n, "nodes_missing_value_tracks_true", missing.size(), count);
  return llvm::map_to_vector<0>(llvm::seq(count), [&](size_t i) {
    return Forest::Branch{features[i], yes[i], no[i],
                          !missing.empty() && missing[i] != 0};
  });
}

/// Takes the first of `sets`, each of which ends at a NaN.
static ArrayRef<double> takeSet(const Node &n, ArrayRef<double> &sets) {
  if (sets.empty())
    n.reject("'membership_values' has fewer sets than there are tests of them");
  ArrayRef<double> set =
      sets.take_until([](double x) { return std::isnan(x); });
  sets = sets.drop_front(std::min(set.size() + 1, sets.size()));
  return set;
}

/// The name that the attribute `name` stands for by a number.
static StringRef getChoice(const Node &n, StringRef name, int64_t number,
                           ArrayRef<StringRef> choices) {
  requireBelow(n, name, number, std::ssize(choices));
  return choices[number];
}

static Tensor lowerTreeEnsemble(Node &n, onnx::TreeEnsembleOp op) {
  Integers modes = readIntegers(n, op.getNodesModes());
  requireBelow(n, "nodes_modes", modes, 7);
  int64_t count = std::ssize(modes);
  Forest forest(n, count);

  Reals weights = readReals(n, {}, op.getLeafWeights());
  auto columns =
      readColumn(n, "leaf_targetids", op.getLeafTargetids(), weights.size());
  int64_t targets =
      requireAtLeast(n, "n_targets", op.getNTargets().value_or(1), 1);
  requireBelow(n, "leaf_targetids", columns, targets);
  auto leaves =
      llvm::map_to_vector<0>(llvm::seq(weights.size()), [&](size_t i) {
        return forest.addLeaf(Forest::Vote{columns[i], weights[i]});
      });
  auto link = [&](StringRef name, int64_t id, int64_t isLeaf) {
    requireBelow(n, name, id, isLeaf != 0 ? std::ssize(leaves) : count);
    return isLeaf != 0 ? leaves[id] : id;
  };

  Reals splits = readReals(n, {}, op.getNodesSplits());
  requireLength(n, "nodes_splits", splits.size(), count);
  Reals members = readReals(n, {}, op.getMembershipValuesAttr());
  ArrayRef<double> sets = members;
  auto yesIsLeaf =
      readColumn(n, "nodes_trueleafs", op.getNodesTrueleafs(), count);
  auto noIsLeaf =
      readColumn(n, "nodes_falseleafs", op.getNodesFalseleafs(), count);
  for (auto [i, branch] : llvm::enumerate(readBranches(n, op, count))) {
    branch.test = static_cast<Forest::Test>(modes[i]);
    branch.operands = branch.test == Forest::Test::Member ? takeSet(n, sets)
                                                          : ArrayRef(splits[i]);
    branch.yes = link("nodes_truenodeids", branch.yes, yesIsLeaf[i]);
    branch.no = link("nodes_falsenodeids", branch.no, noIsLeaf[i]);
    forest.setBranch(i, branch);
  }
  for (int64_t root : op.getTreeRoots())
    forest.addTree(link("tree_roots", root, 0));

  Tensor scores =
      forest.evaluate(readSamples(n, op.getX()), targets,
                      getChoice(n, "aggregate_function",
                                op.getAggregateFunction(), Forest::aggregates));
  return applyPostTransform(
      n, scores,
      getChoice(n, "post_transform", op.getPostTransform(), postTransforms));
}

// The older ensembles name a node by the ids of its tree and of itself.

namespace {

/// The attributes of votes, whose names start with `prefix`.
struct VoteLists {
  StringRef prefix;
  std::optional<ArrayRef<int64_t>> trees, nodes, targets;
  Reals weights;
};

/// The positions of the nodes in the attributes, by their ids.
class NodeIds {
public:
  NodeIds(const Node &n, ArrayRef<int64_t> trees, ArrayRef<int64_t> nodes);
  int64_t find(const Twine &name, int64_t tree, int64_t node) const;

private:
  const Node &n;
  /// Sorted triples of a tree, a node and its position.
  SmallVector<std::array<int64_t, 3>, 0> entries;
};

} // namespace

NodeIds::NodeIds(const Node &n, ArrayRef<int64_t> trees,
                 ArrayRef<int64_t> nodes)
    : n(n) {
  for (auto [tree, node] : llvm::zip_equal(trees, nodes))
    entries.push_back({tree, node, std::ssize(entries)});
  llvm::sort(entries);
  const auto *twice =
      std::adjacent_find(entries.begin(), entries.end(), [](auto a, auto b) {
        return a[0] == b[0] && a[1] == b[1];
      });
  if (twice != entries.end())
    n.reject("tree {0} has two nodes with the id {1}", (*twice)[0],
             (*twice)[1]);
}

int64_t NodeIds::find(const Twine &name, int64_t tree, int64_t node) const {
  const auto *found =
      llvm::lower_bound(entries, std::array<int64_t, 3>{tree, node, 0});
  if (found == entries.end() || (*found)[0] != tree || (*found)[1] != node)
    n.reject("'{0}' names node {1} of tree {2}, which does not exist",
             name.str(), node, tree);
  return (*found)[2];
}

/// The votes at each of the `count` nodes.
static auto groupVotes(const Node &n, const VoteLists &lists,
                       const NodeIds &ids, size_t count, int64_t targets) {
  size_t length = lists.weights.size();
  auto trees = readColumn(n, lists.prefix + "treeids", lists.trees, length);
  auto nodes = readColumn(n, lists.prefix + "nodeids", lists.nodes, length);
  auto columns = readColumn(n, lists.prefix + "ids", lists.targets, length);
  requireBelow(n, (lists.prefix + "ids").str(), columns, targets);
  SmallVector<SmallVector<Forest::Vote, 1>, 0> votes(count);
  for (size_t i = 0; i < length; ++i) {
    auto &own = votes[ids.find(lists.prefix + "nodeids", trees[i], nodes[i])];
    // skl2onnx repeats a leaf's number for each class, and means it once.
    if (targets > 1 || own.empty() || own.front().weight != lists.weights[i])
      own.push_back({columns[i], lists.weights[i]});
  }
  return votes;
}

/// The test that `mode` names, or none for a leaf.
static std::optional<Forest::Test> readTest(const Node &n, Attribute mode) {
  constexpr std::array<StringRef, 7> names = {
      "BRANCH_LEQ", "BRANCH_LT",  "BRANCH_GTE", "BRANCH_GT",
      "BRANCH_EQ",  "BRANCH_NEQ", "LEAF"};
  StringRef name =
      requireOneOf(n, "nodes_modes", cast<StringAttr>(mode), names);
  if (name == "LEAF")
    return std::nullopt;
  return static_cast<Forest::Test>(llvm::find(names, name) - names.begin());
}

template <typename OpT>
static Forest readForest(Node &n, OpT op, const VoteLists &lists,
                         int64_t targets) {
  auto tests =
      llvm::map_to_vector<0>(op.getNodesModes().value_or(n.getArrayAttr({})),
                             [&](Attribute mode) { return readTest(n, mode); });
  size_t count = tests.size();
  auto trees = readColumn(n, "nodes_treeids", op.getNodesTreeids(), count);
  NodeIds ids(n, trees,
              readColumn(n, "nodes_nodeids", op.getNodesNodeids(), count));
  Reals values =
      readReals(n, op.getNodesValues(), op.getNodesValuesAsTensorAttr());
  requireLength(n, "nodes_values", values.size(), count);

  Forest forest(
      n, llvm::count_if(tests, [](auto test) { return test.has_value(); }));
  Integers links;
  int64_t branches = 0;
  for (auto [test, votes] :
       llvm::zip_equal(tests, groupVotes(n, lists, ids, count, targets)))
    links.push_back(test ? branches++ : forest.addLeaf(votes));

  std::set<int64_t> seen;
  for (auto [i, branch] : llvm::enumerate(readBranches(n, op, count))) {
    // A tree's root is the first of its nodes.
    if (seen.insert(trees[i]).second)
      forest.addTree(links[i]);
    if (!tests[i])
      continue;
    branch.test = *tests[i];
    branch.operands = values[i];
    branch.yes = links[ids.find("nodes_truenodeids", trees[i], branch.yes)];
    branch.no = links[ids.find("nodes_falsenodeids", trees[i], branch.no)];
    forest.setBranch(links[i], branch);
  }
  return forest;
}

/// The aggregated votes of an older ensemble, with its base values.
template <typename OpT>
static Tensor computeScores(Node &n, OpT op, const VoteLists &votes,
                            int64_t targets, StringRef aggregate) {
  Tensor x = readSamples(n, op.getX());
  return addOffsets(
      n, readForest(n, op, votes, targets).evaluate(x, targets, aggregate),
      readReals(n, op.getBaseValues(), op.getBaseValuesAsTensorAttr()),
      "base_values");
}

static Tensor lowerRegressor(Node &n, onnx::TreeEnsembleRegressorOp op) {
  VoteLists votes{
      "target_", op.getTargetTreeids(), op.getTargetNodeids(),
      op.getTargetIds(),
      readReals(n, op.getTargetWeights(), op.getTargetWeightsAsTensorAttr())};
  int64_t targets =
      requireAtLeast(n, "n_targets", op.getNTargets().value_or(1), 1);
  return applyPostTransform(
      n, computeScores(n, op, votes, targets, op.getAggregateFunction()),
      op.getPostTransform());
}

static Results lowerClassifier(Node &n, onnx::TreeEnsembleClassifierOp op) {
  Integers labels =
      readLabels(n, op.getClasslabelsInt64s(), op.getClasslabelsStrings());
  VoteLists votes{
      "class_", op.getClassTreeids(), op.getClassNodeids(), op.getClassIds(),
      readReals(n, op.getClassWeights(), op.getClassWeightsAsTensorAttr())};
  Tensor scores = computeScores(n, op, votes, std::ssize(labels), "SUM");

  // Exporters score only the second of two classes, though under the id of the
  // first. A forest's votes are its probability, and boosting's are its margin.
  StringRef transform = op.getPostTransform();
  ArrayRef<int64_t> voted = orEmpty(votes.targets);
  if (labels.size() == 2 && !voted.empty() && llvm::all_equal(voted)) {
    bool isProbability =
        transform == "PROBIT" ||
        (transform == "NONE" &&
         llvm::all_of(votes.weights, [](double x) { return x >= 0; }));
    scores = scoreBothClasses(n, scores, isProbability ? 1 : 0, voted.front());
  }
  return {chooseLabels(n, scores, labels),
          applyPostTransform(n, scores, transform)};
}

void addTrees(Registry &ops) {
  ops.add<onnx::TreeEnsembleOp>(lowerTreeEnsemble).condition(probitCondition);
  ops.add<onnx::TreeEnsembleClassifierOp>(lowerClassifier)
      .condition("Of two classes, votes under one id score the second. With no "
                 "transform, they are a probability unless one is negative.")
      .condition(probitCondition);
  ops.add<onnx::TreeEnsembleRegressorOp>(lowerRegressor)
      .condition("With one target, a vote that a leaf repeats counts once, as "
                 "in ONNX Runtime.")
      .condition(probitCondition);
}

} // namespace lapidary
