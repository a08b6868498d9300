#include "passes/legalize/core/Graph.h"

#include "dialects/nn/Constants.h"
#include "dialects/nn/Storage.h"
#include "dialects/onnx/OnnxDialect.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"

namespace lapidary {

Graph::~Graph() {
  for (Scope &scope : scopes)
    scope.drop();
}

Type Graph::getPackedType(Type declared) const {
  Type element =
      getStoredType(getElementTypeOrSelf(onnx::getInnermostType(declared)));
  return wideRounding && isHalf(element) ? getComputeType(element) : element;
}

/// What is tuned for where nothing says better: for a size of an input, and one
/// that data decides. All other typical values follow from these.
constexpr int64_t defaultTypicalSize = 64;

Expr Graph::addSymbol(Atom::Kind kind, std::string name) {
  unsigned id = symbols.size();
  symbols.push_back(name.empty() ? "size" + std::to_string(id)
                                 : std::move(name));
  current->symbols.insert(id);
  sizes.set({kind, id, getWidestRange(kind), defaultTypicalSize});
  return Expr(Atom{kind, id});
}

void Graph::narrow(const Expr &symbol, SizeRange range) {
  SizeSymbol known = sizes.get(symbol);
  auto clamp = [&](int64_t value) {
    return std::clamp(value, known.range.min, known.range.max);
  };
  known.range = {clamp(range.min), clamp(range.max)};
  known.typical = clamp(known.typical);
  sizes.set(known);
}

void Graph::derive(const Expr &symbol, ArrayRef<Expr> values,
                   int64_t leastTypical) {
  SizeSymbol known = sizes.get(symbol);
  SizeRange range = sizes.getRange(values.front());
  int64_t typical = INT64_MIN;
  for (const Expr &value : values) {
    range = range.join(sizes.getRange(value));
    // Arithmetic on guesses, such as a slice's end less its start, is no guess.
    bool usesData = value.contains(
        [](const Atom &atom) { return atom.kind == Atom::Value; });
    typical =
        std::max(typical, usesData ? known.typical : sizes.getTypical(value));
  }
  if (typical >= leastTypical)
    known.typical = typical;
  sizes.set(known);
  narrow(symbol, range);
}

void Graph::noteDefinition(const Expr &symbol, const Expr &value) {
  if (!assumptions)
    return;
  if (std::optional<Expr> traced = traceToInputs(value))
    definitions[symbol.getAtom()->id] = *traced;
}

/// A bound on the complexity of `expr` once its symbols are replaced by their
/// `definitions`, and its products multiplied out.
static double boundComplexity(const Expr &expr,
                              const DenseMap<unsigned, Expr> &definitions) {
  double total = 0;
  for (const Term &term : expr.getTerms()) {
    double terms = 1, each = 0;
    for (const Atom &atom : term.factors) {
      auto found = definitions.find(atom.id);
      if (atom.isSymbol() && found != definitions.end()) {
        const Expr &value = found->second;
        terms *= static_cast<double>(value.getTerms().size() +
                                     (value.getOffset() != 0 ? 1 : 0));
        each += static_cast<double>(value.getComplexity());
      } else {
        each += 1 + boundComplexity(atom.lhs, definitions) +
                boundComplexity(atom.rhs, definitions);
      }
    }
    total += terms * each;
  }
  return total;
}

std::optional<Expr> Graph::traceToInputs(const Expr &expr) {
  constexpr int64_t longest = 64;
  if (boundComplexity(expr, definitions) > 4 * longest)
    return std::nullopt;
  Expr traced = expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
    auto found = definitions.find(atom.id);
    if (!atom.isSymbol() || found == definitions.end())
      return std::nullopt;
    return found->second;
  });
  if (traced.getComplexity() > longest || !getRoot().sees(traced))
    return std::nullopt;
  return traced;
}

void Graph::forgetLoops() {
  constexpr int64_t mostUnrolledSteps = 4096;
  changingSizes.clear();
  keptLoops.clear();
  stepsToUnroll = mostUnrolledSteps;
}

int64_t Graph::intern(StringRef text) {
  auto [entry, isNew] = stringNumbers.try_emplace(text, std::ssize(strings));
  if (isNew)
    strings.push_back(entry->getKey());
  return entry->getValue();
}

void Graph::annotate(Operation *function) const {
  Builder b(function);
  function->setAttr(nn::NNDialect::symbolsAttrName,
                    b.getStrArrayAttr(llvm::to_vector_of<StringRef>(symbols)));
  if (strings.size() > 1)
    function->setAttr(nn::NNDialect::stringsAttrName,
                      b.getStrArrayAttr(strings));
  if (ArrayRef<Location> nodes = evaluator.getSymbolicSources(); !nodes.empty())
    function->setAttr(nn::NNDialect::sizeNodesAttrName,
                      LocationAttr(b.getFusedLoc(nodes)));
}

ElementsAttr getStoredValue(Graph &graph, ElementsAttr value) {
  Type stored = getStoredType(value.getElementType());
  if (stored == value.getElementType())
    return value;
  auto type = RankedTensorType::get(value.getShapedType().getShape(), stored);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return DenseResourceElementsAttr::get(type, resource.getRawHandle());
  auto texts = dyn_cast<DenseStringElementsAttr>(value);
  if (!texts)
    return DenseElementsAttr::getFromRawBuffer(
        type, cast<DenseElementsAttr>(value).getRawData());

  AsmResourceBlob bytes = allocateBytes(texts.size() * getStorageSize(stored));
  llvm::transform(texts.getValues<StringRef>(),
                  reinterpret_cast<int64_t *>(bytes.getMutableData().data()),
                  [&](StringRef text) { return graph.intern(text); });
  return onnx::getConstantValue(type, std::move(bytes));
}

} // namespace lapidary
