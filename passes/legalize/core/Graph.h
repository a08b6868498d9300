#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_GRAPH_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_GRAPH_H

#include "dialects/nn/Sizes.h"
#include "passes/legalize/core/Scope.h"
#include "passes/shapes/Evaluator.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/SaveAndRestore.h"

#include <deque>

namespace lapidary {

class Registry;

/// What the lowerings of one graph share.
class Graph {
public:
  /// While this lives, `n` and each new node build at the end of `scope`.
  class Within {
  public:
    Within(Node &n, Scope &scope)
        : place(n), outer(n.getGraph().current, &scope) {
      n.setInsertionPointToEnd(&scope.getBlock());
    }

  private:
    OpBuilder::InsertionGuard place;
    llvm::SaveAndRestore<Scope *> outer;
  };

  Graph(const Registry &lowerings, bool wideRounding)
      : lowerings(lowerings), wideRounding(wideRounding),
        current(&scopes.emplace_back(nullptr)) {}
  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;
  ~Graph();

  Scope &getRoot() { return scopes.front(); }
  Scope &getScope() const { return *current; }
  /// A new scope within the current one.
  Scope &addScope() { return scopes.emplace_back(current); }

  /// What holds an `onnx` value that has been converted.
  Datum get(Value value) const { return *current->find(value); }
  /// The element type in which a sequence of the type `declared` is packed.
  Type getPackedType(Type declared) const;

  /// A new symbol of the current scope, of which nothing is known yet.
  Expr addSymbol(Atom::Kind kind, std::string name = {});
  /// Learns that `symbol` lies in `range`.
  void narrow(const Expr &symbol, SizeRange range);
  /// Learns that `symbol` is always one of `values`. The largest of those is
  /// typical of it, unless data decides them or that is below `leastTypical`.
  void derive(const Expr &symbol, ArrayRef<Expr> values,
              int64_t leastTypical = INT64_MIN);
  /// Remembers what `symbol` stands for, as far as `traceToInputs` needs it.
  void noteDefinition(const Expr &symbol, const Expr &value);
  /// `expr` in terms of what is known before any node runs, if it can be so
  /// put.
  std::optional<Expr> traceToInputs(const Expr &expr);
  /// Forgets what is known of the loops, before the nodes are converted anew.
  void forgetLoops();
  int64_t intern(StringRef text);
  /// Gives `function` the attributes that explain its symbols and strings.
  void annotate(Operation *function) const;

  const Registry &lowerings;
  const bool wideRounding;
  Evaluator evaluator;
  /// What the definition of each symbol is to say.
  nn::Sizes sizes;
  /// What users call each size symbol.
  SmallVector<std::string> symbols;
  /// The first so many symbols describe the model's inputs.
  unsigned inputSymbolCount = 0;
  /// The names of the inputs' dimensions that stand for one size in the version
  /// that is being built.
  llvm::StringMap<Expr> namedSizes;
  /// While the fast version is built: what it takes not to be negative.
  std::optional<std::set<Expr, ExprOrder>> assumptions;
  /// For each random node, the counts of the copies that share its stream.
  DenseMap<Operation *, Index> draws;
  /// The loops that were found not to be worth unrolling, and how many more
  /// steps of others may be.
  DenseSet<Operation *> keptLoops;
  int64_t stepsToUnroll = 0;
  /// For the loops of each node, which of the carried sizes were last found to
  /// change. Those that change alike have equal expressions here.
  DenseMap<Operation *, Pattern> changingSizes;

private:
  /// Dropped scopes stay too, since the evaluator may know their values.
  std::deque<Scope> scopes;
  Scope *current;
  /// What `traceToInputs` gives for symbols, by their numbers.
  DenseMap<unsigned, Expr> definitions;
  /// The text for each number that stands for a string, and the reverse.
  SmallVector<StringRef> strings = {""};
  llvm::StringMap<int64_t> stringNumbers = {{"", 0}};
};

/// `value` with the elements that stand for its own in `nn`: see
/// `getStoredType`.
ElementsAttr getStoredValue(Graph &graph, ElementsAttr value);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_GRAPH_H
