#ifndef LAPIDARY_COMPILER_COMMANDS_SEED_SIZERULES_H
#define LAPIDARY_COMPILER_COMMANDS_SEED_SIZERULES_H

#include "dialects/nn/Expr.h"

#include "mlir/IR/BuiltinOps.h"

#include <map>

namespace lapidary::seed {

/// How much it matters that a rule holds, the most first.
enum class Force : uint8_t {
  /// Every run checks it.
  Sure,
  /// A run checks it if the data takes it there; or else an output is empty.
  Likely,
  /// A run may break it, as with a mask of length 1 that broadcasts.
  Usual,
};

/// A rule that some sizes break.
struct Breach {
  /// The rule's number, which is the same for all sizes.
  size_t rule;
  Force force;
  /// The difference of the two sizes that the rule compares.
  int64_t gap;
};

/// What a model makes of the sizes of its inputs.
struct Verdict {
  const Breach *find(size_t rule) const;

  /// In the order of the program.
  std::vector<Breach> breaches;
  /// In all tensors of dynamic shape: a measure of the work.
  double elements = 0;
  bool hasEmptyOutput = false;
};

/// The values of size symbols, by their numbers.
using SymbolValues = llvm::DenseMap<unsigned, int64_t>;

/// All that a legalized model computes and checks of its sizes, without the
/// data and the context. What the data decides stays unknown.
class SizeRules {
public:
  explicit SizeRules(ModuleOp module);

  /// `values` has the sizes of the inputs.
  Verdict judge(SymbolValues values) const;

private:
  struct Body;
  struct Statement {
    /// `Fill` is a condition that keeps an output from being empty.
    enum Kind : uint8_t { Define, Require, Prefer, Fill, Branch, Loop } kind;
    /// What is defined; a condition, which must not be negative; or what should
    /// be 0.
    Expr value;
    Expr gap;
    size_t rule = 0;
    /// Those that it defines.
    Index symbols;
    std::vector<Body> bodies;
  };
  struct Body {
    std::vector<Statement> statements;
    /// How many tensors have each number of elements.
    std::map<Expr, int64_t, ExprOrder> tensors;
    /// For the symbols of the statement that holds it.
    Index results;
  };

  Body read(Block &block);
  static void run(const Body &body, Force force, SymbolValues &values,
                  Verdict &verdict);
  static void branch(const Statement &statement, Force force,
                     SymbolValues &values, Verdict &verdict);

  Body main;
  size_t ruleCount = 0;
};

} // namespace lapidary::seed

#endif // LAPIDARY_COMPILER_COMMANDS_SEED_SIZERULES_H
