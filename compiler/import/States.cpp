#include "compiler/import/States.h"

#include "dialects/nn/State.h"
#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxOps.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using lapidary::onnx::OnnxDialect;
using llvm::Error;

namespace lapidary::importer {

template <typename... Ts>
static Error refuse(const char *format, Ts &&...values) {
  return llvm::createStringError(
      "--state: " + llvm::formatv(format, std::forward<Ts>(values)...));
}

/// Whether `name` fits `pattern`. If so, `stars` gets what each `*` stands for;
/// the earlier ones take as little as they can.
static bool match(StringRef pattern, StringRef name,
                  SmallVectorImpl<StringRef> &stars) {
  SmallVector<StringRef> pieces;
  pattern.split(pieces, '*');
  if (!name.consume_front(pieces.front()))
    return false;
  if (pieces.size() == 1)
    return name.empty();
  if (!name.consume_back(pieces.back()))
    return false;
  for (StringRef piece : ArrayRef(pieces).drop_front().drop_back()) {
    size_t start = name.find(piece);
    if (start == StringRef::npos)
      return false;
    stars.push_back(name.take_front(start));
    name = name.drop_front(start + piece.size());
  }
  stars.push_back(name);
  return true;
}

static std::string fillIn(StringRef pattern, ArrayRef<StringRef> stars) {
  std::string name;
  for (char c : pattern)
    name += c == '*' ? stars.consume_front() : StringRef(&c, 1);
  return name;
}

static SmallVector<StringRef> getNames(ArrayAttr ports) {
  SmallVector<StringRef> names;
  if (ports)
    for (auto attrs : ports.getAsRange<DictionaryAttr>())
      names.push_back(attrs.getAs<StringAttr>(OnnxDialect::nameAttrName));
  return names;
}

static std::string list(ArrayRef<StringRef> names) {
  constexpr size_t mostListed = 8;
  if (names.empty())
    return "none";
  std::string text = "'" + llvm::join(names.take_front(mostListed), "', '");
  if (names.size() <= mostListed)
    return text + "'";
  return llvm::formatv("{0}' and {1} more", text, names.size() - mostListed);
}

static Error checkTypes(func::FuncOp function, unsigned argument,
                        StringRef input, unsigned result, StringRef output) {
  Type type = function.getArgumentTypes()[argument];
  auto tensor = dyn_cast<TensorType>(type);
  if (!tensor || isa<onnx::StringType>(tensor.getElementType()) ||
      findDtype(onnx::getTypeCode(tensor.getElementType()))->isPacked())
    return refuse("input '{0}' is {1}, but a state must be a tensor of numbers "
                  "that take a byte or more",
                  input, onnx::describeType(type));
  if (!tensor.hasRank())
    return refuse("input '{0}' has no declared rank; give it a shape in the "
                  "model, or with --shape",
                  input);
  if (function.getArgAttr(argument, OnnxDialect::defaultAttrName))
    return refuse("input '{0}' has a default, but a state starts as zeros; "
                  "remove its initializer from the model",
                  input);
  Type given = function.getResultTypes()[result];
  auto other = dyn_cast<TensorType>(given);
  if (!other || other.getElementType() != tensor.getElementType())
    return refuse("input '{0}' is {1}, but output '{2}' is {3}", input,
                  onnx::describeType(type), output, onnx::describeType(given));
  return Error::success();
}

Error pairStates(func::FuncOp function,
                 const std::map<std::string, std::string> &patterns) {
  // A rejection comes first, and may have left a port out.
  if (patterns.empty() || !function.getOps<onnx::RejectedOp>().empty())
    return Error::success();
  SmallVector<StringRef> inputs = getNames(function.getArgAttrsAttr()),
                         outputs = getNames(function.getResAttrsAttr());
  Builder b(function);
  NamedAttrList pairs;
  llvm::StringSet<> kept;
  for (const auto &[from, to] : patterns) {
    if (llvm::count(from, '*') != llvm::count(to, '*'))
      return refuse("'{0}' and '{1}' must have equally many '*'", from, to);
    size_t before = kept.size();
    for (auto [argument, input] : llvm::enumerate(inputs)) {
      SmallVector<StringRef> stars;
      if (input.empty() || !match(from, input, stars))
        continue;
      std::string output = fillIn(to, stars);
      const auto *found = llvm::find(outputs, output);
      if (found == outputs.end())
        return refuse("the model has no output '{0}' for input '{1}'; it has "
                      "{2}",
                      output, input, list(outputs));
      if (pairs.set(input, b.getStringAttr(output)))
        return refuse("input '{0}' is in two pairs", input);
      if (!kept.insert(output).second)
        return refuse("output '{0}' is in two pairs", output);
      if (Error error = checkTypes(function, argument, input,
                                   found - outputs.begin(), output))
        return error;
    }
    if (kept.size() == before)
      return refuse("the model has no input '{0}'; it has {1}", from,
                    list(inputs));
  }
  function->setAttr(nn::statesAttrName, pairs.getDictionary(b.getContext()));
  return Error::success();
}

} // namespace lapidary::importer
