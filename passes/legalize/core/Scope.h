#ifndef LAPIDARY_PASSES_LEGALIZE_CORE_SCOPE_H
#define LAPIDARY_PASSES_LEGALIZE_CORE_SCOPE_H

#include "passes/legalize/core/Datum.h"

#include <map>
#include <set>

namespace lapidary {

/// A block of `nn` ops under construction, and what is known within it.
///
/// The block joins its parent op only once it is complete. So an attempt that
/// fails is simply dropped, and what is added to an outer scope meanwhile comes
/// before it.
///
/// A *flag* is `min(s, 1)` of a symbol that holds the condition of a branch.
/// Within the branch, the flag's value is known, and so is every expression of
/// it. That is how two branches on one condition are seen to go together.
class Scope {
public:
  explicit Scope(Scope *parent) : parent(parent) {}

  Block &getBlock() const { return *block; }
  /// Gives the block to `region`.
  void moveInto(Region &region) { region.push_back(block.release()); }
  /// Appends the ops of a scope that is sure to run, and learns all it knows.
  void absorb(Scope &inner);
  /// Lets go of the values that the ops of an unused block refer to.
  void drop();

  /// The innermost scope from this one outward for which `test` holds, or null.
  Scope *findScope(function_ref<bool(const Scope &)> test);
  /// What holds an `onnx` value, or null.
  Datum *find(Value value);
  /// Whether the symbols of `expr` are defined in this scope or round it.
  bool sees(const Expr &expr);
  /// Whether `expr` can be a size here: the check that it is not negative may
  /// lie in a block that never runs.
  bool seesSize(const Expr &expr) {
    return sees(expr) && (hasRequired(expr) || isAtMost(0, expr));
  }
  /// Whether the program has checked that `expr` is not negative.
  bool hasRequired(const Expr &expr);
  /// The symbol that stands for a long expression, if there is one.
  std::optional<Expr> findName(const Expr &expr);

  /// `expr` with the flags that are known here replaced by their values.
  Expr resolve(const Expr &expr);
  /// The first flag in `expr`.
  std::optional<Expr> findFlag(const Expr &expr);
  /// `condition` as a constant, a flag or 1 less a flag, if it can be so put.
  std::optional<Expr> findAsFlag(const Expr &condition);
  /// Returns a new flag for `condition`. `n` builds in this scope.
  Expr defineFlag(Node &n, const Expr &condition);
  /// Takes the value of a flag, or of 1 less a flag, as known.
  void assume(const Expr &flag, bool holds);

  DenseMap<Value, Datum> values;
  DenseSet<unsigned> symbols;
  std::set<Expr, ExprOrder> required;
  std::map<Expr, Expr, ExprOrder> names;
  /// The symbols that hold the elements of tensors of this block.
  DenseMap<Value, Shape> reads;

private:
  bool isFlag(const Atom &atom);

  Scope *parent;
  std::unique_ptr<Block> block = std::make_unique<Block>();
  /// The flag of each condition.
  std::map<Expr, Expr, ExprOrder> flags;
  /// The symbols of flags, with their values where those are known.
  DenseMap<unsigned, std::optional<bool>> flagValues;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_CORE_SCOPE_H
