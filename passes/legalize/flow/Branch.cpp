#include "passes/legalize/flow/Branch.h"

#include "passes/legalize/core/Graph.h"
#include "passes/legalize/flow/Join.h"

namespace lapidary {
/// Of the check that stands for an invalid subgraph: why that is invalid. The
/// warning has to wait until it is clear that the check is in the program.
static constexpr llvm::StringLiteral invalidAttrName = "onnx.invalid";

/// Lists of sizes are no longer than this.
constexpr int64_t maxSizeListLength = 2 * maxStoredRank;

/// Defines a flag if need be, as far out as it can, so that the most branches
/// share it.
static Expr toFlag(Node &n, const Expr &condition) {
  Scope &scope = n.getGraph().getScope();
  if (std::optional<Expr> flag = scope.findAsFlag(condition))
    return *flag;
  Expr resolved = scope.resolve(condition);
  Scope &home = *scope.findScope([&](const Scope &candidate) {
    return resolved.contains([&](const Atom &atom) {
      return atom.isSymbol() && candidate.symbols.contains(atom.id);
    });
  });
  Graph::Within within(n, home);
  return home.defineFlag(n, resolved);
}

Side buildSide(Node &n, function_ref<Data()> build) {
  Side side{n.getGraph().addScope()};
  Graph::Within within(n, side.scope);
  try {
    side.results = build();
  } catch (const Rejection &rejection) {
    side.failure.emplace(n.getLoc(), rejection);
  } catch (const Failure &failure) {
    side.failure = failure;
  }
  return side;
}

static Side buildSide(Node &n, const Expr &flag, bool holds,
                      function_ref<Data()> build) {
  return buildSide(n, [&] {
    n.getGraph().getScope().assume(flag, holds);
    return build();
  });
}

Data keepSide(Node &n, Side &side) {
  if (side.failure)
    throw std::move(*side.failure);
  n.getGraph().getScope().absorb(side.scope);
  return std::move(side.results);
}

/// Goes on with the side that runs if `condition` is 1, since the other has
/// `fault`.
static Data keepOnly(Node &n, Side &side, const Expr &condition,
                     const Fault &fault) {
  auto check = nn::RequireOp::create(
      n, fault.loc, condition - 1,
      fault.message + "; the condition that would avoid this does not hold",
      condition, Expr(1));
  if (fault.loc != n.getLoc())
    check->setAttr(invalidAttrName, n.getStringAttr(fault.message));
  return keepSide(n, side);
}

void warnOfInvalidBranches(Operation *function) {
  // A node may have been converted several times.
  DenseSet<Location> warned;
  function->walk([&](nn::RequireOp check) {
    if (Attribute why = check->removeAttr(invalidAttrName);
        why && warned.insert(check.getLoc()).second)
      emitWarning(check.getLoc(), cast<StringAttr>(why).getValue()).attachNote()
          << "a run that takes this node's branch will fail";
  });
}

/// The length of `tensor`, if it could be a list of sizes. Its type does not
/// tell: exporters scale sizes as floats.
static std::optional<int64_t> getSizeListLength(Value tensor) {
  ArrayRef<Expr> shape = nn::getShape(tensor);
  if (shape.size() != 1 || !isAtMost(shape[0], maxSizeListLength))
    return std::nullopt;
  return shape[0].getConstant();
}

/// The elements of a small tensor, if all are expressions of the current scope.
static std::optional<Shape> getKnownElements(Graph &graph, Value tensor) {
  constexpr int64_t maxComplexity = 16;
  std::optional<int64_t> count = product(nn::getShape(tensor)).getConstant();
  Type element = nn::getElementType(tensor);
  if (!count || *count > maxSizeListLength ||
      (!element.isSignlessInteger(64) && !element.isInteger(1)))
    return std::nullopt;
  Shape elements;
  for (int64_t i = 0; i < *count; ++i) {
    std::optional<Expr> value = graph.evaluator.getElement(tensor, i).expr;
    if (!value || !graph.getScope().sees(*value) ||
        value->getComplexity() > maxComplexity ||
        value->getOffset() > maxSize || value->getOffset() < -maxSize)
      return std::nullopt;
    elements.push_back(*value);
  }
  return elements;
}

/// Keeps shape arithmetic out of the branch: the lengths and the elements of
/// two lists of sizes become expressions of `flag`, where they are known.
static void mergeSizeLists(Node &n, const Expr &flag, Side &yes, Value &a,
                           Side &no, Value &b) {
  Shape shape(nn::getShape(a));
  std::optional<int64_t> first = getSizeListLength(a),
                         second = getSizeListLength(b);
  if (first && second)
    shape = {select(flag, *first, *second)};
  else if (nn::getShape(b) != ArrayRef(shape))
    return;

  std::optional<Shape> x = getKnownElements(n.getGraph(), a),
                       y = getKnownElements(n.getGraph(), b);
  if (x && y) {
    Type element = nn::getElementType(a);
    size_t count = std::max({x->size(), y->size(), size_t{1}});
    x->resize(count);
    y->resize(count);
    a = b = n.map(shape, element, [&](const Index &i) {
               SmallVector<Scalar> elements;
               for (auto [p, q] : llvm::zip_equal(*x, *y))
                 elements.push_back(n.scalar(select(flag, p, q)));
               return pick(n, linearize(i, shape), elements).to(element);
             }).getValue();
  } else if (first != second) {
    for (auto [side, tensor] : {std::pair(&yes, &a), std::pair(&no, &b)}) {
      Graph::Within within(n, side->scope);
      *tensor = n.reshape(n.tensor(*tensor), shape).getValue();
    }
  }
}

/// Gives the results of both sides the same forms.
static void unifyResults(Node &n, const Expr &flag, Side &yes, Side &no) {
  for (auto [x, y] : llvm::zip_equal(yes.results, no.results)) {
    unify(n, yes.scope, x, no.scope, y);
    if (x.kind == Datum::Plain && x.tensors != y.tensors)
      mergeSizeLists(n, flag, yes, x.tensors[0], no, y.tensors[0]);
    // A later branch on these is then seen to go with this one.
    auto choose = [&](Expr &a, Expr &b) {
      if (a.getConstant() && b.getConstant())
        a = b = select(flag, a, b);
    };
    choose(x.present, y.present);
    if (x.kind == Datum::Unranked)
      choose(x.extent, y.extent);
  }
}

/// Builds the `nn.if` of two sides whose results have the same forms.
static Data createIf(Node &n, const Expr &flag, Side &yes, Side &no) {
  Generalization common(n, getSizes(yes.results), getSizes(no.results));
  SmallVector<Value> first = getTensors(yes.results),
                     second = getTensors(no.results);
  // A tensor that is the same on both sides goes round the branch.
  SmallVector<Value> passedByYes, passedByNo;
  SmallVector<Type> types;
  size_t next = 0;
  rebuild(yes.results, common.sizes, [&](Value a, Type type) {
    if (Value b = second[next++]; a != b) {
      passedByYes.push_back(a);
      passedByNo.push_back(b);
      types.push_back(type);
    }
    return a;
  });

  Graph &graph = n.getGraph();
  Shape sizesOfYes = *common.match(getSizes(yes.results)),
        sizesOfNo = *common.match(getSizes(no.results));
  for (auto [symbol, a, b] :
       llvm::zip_equal(common.symbols, sizesOfYes, sizesOfNo))
    graph.derive(symbol, {a, b}, /*leastTypical=*/1);
  auto op =
      nn::IfOp::create(n, types, flag - 1, graph.sizes.getAll(common.symbols));
  auto finish = [&](Side &side, ArrayRef<Expr> sizes, ValueRange tensors,
                    Region &region) {
    Graph::Within within(n, side.scope);
    nn::PassOp::create(n, sizes, tensors);
    side.scope.moveInto(region);
  };
  finish(yes, sizesOfYes, passedByYes, op.getThenRegion());
  finish(no, sizesOfNo, passedByNo, op.getElseRegion());

  next = 0;
  auto result = op.result_begin();
  return rebuild(yes.results, common.sizes, [&](Value a, Type) -> Value {
    return a == second[next++] ? a : Value(*result++);
  });
}

Data joinSides(Node &n, const Expr &condition, Side &yes, Side &no) {
  Expr flag = toFlag(n, condition);
  if (flag.getConstant())
    return keepSide(n, flag != 0 ? yes : no);
  unifyResults(n, flag, yes, no);
  return createIf(n, flag, yes, no);
}

Data buildBranch(Node &n, const Expr &condition, function_ref<Data()> then,
                 function_ref<Data()> otherwise) {
  Expr flag = toFlag(n, condition);
  if (flag.getConstant())
    return flag != 0 ? then() : otherwise();

  Side yes = buildSide(n, flag, true, then);
  Side no = buildSide(n, flag, false, otherwise);
  if (!yes.failure && !no.failure)
    return joinSides(n, flag, yes, no);
  if (yes.failure && no.failure) {
    // What keeps a valid side from compiling is what the user can mend.
    if (yes.failure->findInvalid() && !no.failure->findInvalid())
      throw std::move(*no.failure);
    if (yes.failure->findInvalid() || !no.failure->findInvalid())
      yes.failure->add(*no.failure);
    throw std::move(*yes.failure);
  }
  Failure &failure = yes.failure ? *yes.failure : *no.failure;
  const Fault *invalid = failure.findInvalid();
  if (!invalid)
    throw std::move(failure);
  return yes.failure ? keepOnly(n, no, 1 - flag, *invalid)
                     : keepOnly(n, yes, flag, *invalid);
}

Results branch(Node &n, const Expr &condition, function_ref<Results()> then,
               function_ref<Results()> otherwise) {
  Data results = buildBranch(
      n, condition, [&] { return toData(then()); },
      [&] { return toData(otherwise()); });
  return getPlainTensors(n, results);
}

} // namespace lapidary
