#include "passes/legalize/flow/Versions.h"

#include "dialects/nn/Labels.h"
#include "passes/legalize/core/Graph.h"
#include "passes/legalize/flow/Branch.h"

#include "llvm/ADT/StringSet.h"

namespace lapidary {

/// For a symbol, the earlier one to which it is likely to be equal.
using Hints = std::map<Expr, Expr, ExprOrder>;

/// The names that say only "unknown", as `None` does in [None, None, 3]. Such a
/// name is repeated within an input. So is that of a sequence's length in a
/// mask, but that is never the batch's, and some other input has it once.
static llvm::StringSet<> findPlaceholders(ArrayRef<NamedSize> names) {
  std::map<std::pair<StringRef, size_t>, int> counts;
  for (const NamedSize &size : names)
    ++counts[{size.name, size.input}];
  llvm::StringSet<> alone, placeholders;
  for (const NamedSize &size : names)
    if (counts[{size.name, size.input}] == 1)
      alone.insert(size.name);
  for (const NamedSize &size : names)
    if (counts[{size.name, size.input}] > 1 &&
        (size.axis == 0 || !alone.contains(size.name)))
      placeholders.insert(size.name);
  return placeholders;
}

/// Sizes of one name go together. With a placeholder, those go together that
/// are the first to have it in their inputs, or the second, and so on.
static Hints findHints(ArrayRef<NamedSize> names,
                       const llvm::StringSet<> &placeholders) {
  std::map<std::pair<StringRef, size_t>, size_t> counts;
  std::map<std::pair<StringRef, size_t>, Expr> firsts;
  Hints hints;
  for (const NamedSize &size : names) {
    size_t turn = placeholders.contains(size.name)
                      ? counts[{size.name, size.input}]++
                      : 0;
    auto [first, isNew] = firsts.try_emplace({size.name, turn}, size.symbol);
    if (!isNew)
      hints[size.symbol] = first->second;
  }
  return hints;
}

static Expr applyHints(const Hints &hints, const Expr &size) {
  auto found = hints.find(size);
  return found == hints.end() ? size : found->second;
}

static Side buildVersion(Node &n, Data inputs, ArrayRef<NamedSize> names,
                         const Hints &hints, GraphConverter convert) {
  n.getGraph().forgetLoops();
  llvm::StringMap<Expr> &namedSizes = n.getGraph().namedSizes;
  namedSizes.clear();
  for (const NamedSize &size : names)
    namedSizes[size.name] = applyHints(hints, size.symbol);
  for (const NamedSize &size : names)
    if (namedSizes.lookup(size.name) != applyHints(hints, size.symbol))
      namedSizes.erase(size.name);
  return buildSide(n, [&] {
    for (Datum &input : inputs) {
      if (input.kind != Datum::Plain)
        continue;
      Tensor x = n.tensor(input.tensors.front());
      Shape shape(x.shape());
      for (Expr &size : shape)
        size = applyHints(hints, size);
      input.tensors.front() = n.reshape(x, shape).getValue();
    }
    return convert(inputs);
  });
}

/// How often a version looks at its sizes. If hints spare none of that, then no
/// two sizes of one name ever meet.
static int64_t countDecisions(const Side &version) {
  int64_t count = 0;
  version.scope.getBlock().walk([&](Operation *op) {
    count += isa<nn::RequireOp, nn::IfOp>(op) ? 1 : 0;
  });
  return count;
}

/// Keeps the runs that only the general version could take from the fast one.
static void requireFastVersion(Node &n, const Expr &holds,
                               const Failure &failure) {
  if (failure.faults.empty())
    throw Failure();
  const Fault &fault = failure.faults.front();
  nn::RequireOp::create(n, fault.loc, holds - 1,
                        fault.message + "; sizes of one name that are equal, "
                                        "and not 0, would avoid this",
                        holds, Expr(1));
  if (!failure.findInvalid())
    emitWarning(fault.loc, fault.message).attachNote()
        << "a run will fail unless sizes of one name are equal, and not 0";
}

/// Calls the sizes of `results` what the fast version calls them.
static void nameSizes(Node &n, ArrayRef<Datum> results, ArrayRef<Datum> fast,
                      unsigned firstNew) {
  for (auto [joined, own] : llvm::zip_equal(results, fast)) {
    if (joined.kind != Datum::Plain)
      continue;
    for (auto [size, usual] : llvm::zip_equal(nn::getShape(joined.tensors[0]),
                                              nn::getShape(own.tensors[0]))) {
      const Atom *atom = size.getAtom();
      if (!atom || !atom->isSymbol() || atom->id < firstNew)
        continue;
      std::string list = n.describe(usual);
      n.getGraph().symbols[atom->id] = list.substr(1, list.size() - 2);
    }
  }
}

Data buildVersions(Node &n, ArrayRef<Datum> inputs, ArrayRef<NamedSize> names,
                   GraphConverter convert) {
  Graph &graph = n.getGraph();
  Hints hints = findHints(names, findPlaceholders(names));
  graph.assumptions.emplace();
  Side fast = buildVersion(n, Data(inputs), names, hints, convert);
  auto assumptions = *std::exchange(graph.assumptions, std::nullopt);
  if (hints.empty() && assumptions.empty())
    return keepSide(n, fast);

  Side general = buildVersion(n, Data(inputs), names, {}, convert);
  if (fast.failure)
    return keepSide(n, general.failure ? fast : general);
  if (!general.failure && assumptions.empty() &&
      countDecisions(general) <= countDecisions(fast))
    return keepSide(n, general);

  Expr excess;
  for (const auto &[size, first] : hints)
    excess += max(size - first, 0) + max(first - size, 0);
  for (const Expr &condition : assumptions)
    excess += max(-condition, 0);
  Expr holds = isEqual(n.define(n.addSize(), excess), 0);
  if (general.failure) {
    requireFastVersion(n, holds, *general.failure);
    return keepSide(n, fast);
  }
  unsigned firstNew = graph.symbols.size();
  Data results = joinSides(n, holds, fast, general);
  if (auto branch = dyn_cast<nn::IfOp>(graph.getScope().getBlock().back()))
    branch->setAttr(nn::versionsAttrName, n.getUnitAttr());
  nameSizes(n, results, fast.results, firstNew);
  return results;
}

} // namespace lapidary
