#include "compiler/import/InputShapes.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/Types.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <set>

using namespace mlir;
using llvm::Error;
using llvm::formatv;
using ::onnx::TensorShapeProto;
using ::onnx::ValueInfoProto;

namespace lapidary::importer {

using SymbolSizes = std::map<std::string, int64_t>;

static Error unknownName(StringRef option, StringRef noun, StringRef name,
                         ArrayRef<StringRef> known) {
  return llvm::createStringError(
      formatv("{0}: the model has no {1} '{2}'; it has {3}", option, noun, name,
              known.empty() ? "none" : "'" + llvm::join(known, "', '") + "'"));
}

static Error checkSymbolsExist(ArrayRef<ValueInfoProto *> inputs,
                               const SymbolSizes &sizes) {
  llvm::SetVector<StringRef> symbols;
  for (const ValueInfoProto *input : inputs)
    for (StringRef symbol : getSymbols(input->type()))
      if (!symbol.empty())
        symbols.insert(symbol);
  for (const auto &[symbol, size] : sizes)
    if (!symbols.contains(symbol))
      return unknownName("--dim", "symbolic dimension", symbol,
                         symbols.getArrayRef());
  return Error::success();
}

/// Gives `input` the shape `sizes`, and adds the sizes that this gives names.
static Error fixShape(ValueInfoProto &input, ArrayRef<int64_t> sizes,
                      std::map<std::string, std::set<int64_t>> &implied) {
  auto &type = *getInnermost(*input.mutable_type()).mutable_tensor_type();
  if (type.has_shape() &&
      failed(verifyCompatibleShape(getSizes(type.shape()), sizes)))
    return llvm::createStringError(formatv(
        "--shape: input '{0}' has the shape {1}, which {2} does not fit",
        input.name(), formatShape(getSizes(type.shape())), formatShape(sizes)));

  for (auto [dimension, size] : llvm::zip(type.shape().dim(), sizes))
    if (StringRef symbol = getSymbol(dimension); !symbol.empty())
      implied[symbol.str()].insert(size);
  type.mutable_shape()->clear_dim();
  for (int64_t size : sizes)
    type.mutable_shape()->add_dim()->set_dim_value(size);
  return Error::success();
}

Error fixInputShapes(ArrayRef<ValueInfoProto *> inputs,
                     const ImportOptions &options) {
  SymbolSizes symbolSizes = options.dims;
  if (!options.allowUnusedDims)
    if (Error error = checkSymbolsExist(inputs, symbolSizes))
      return error;

  auto names = llvm::map_to_vector(
      inputs, [](ValueInfoProto *input) { return StringRef(input->name()); });
  std::map<std::string, std::set<int64_t>> implied;
  for (const auto &[name, sizes] : options.shapes) {
    auto *found = llvm::find(names, name);
    if (found == names.end())
      return unknownName("--shape", "input", name, names);
    ValueInfoProto &input = *inputs[found - names.begin()];
    if (!getInnermost(input.type()).has_tensor_type())
      continue;
    if (Error error = fixShape(input, sizes, implied))
      return error;
  }
  // A name that was given several sizes says nothing of the other inputs.
  for (const auto &[symbol, sizes] : implied)
    if (sizes.size() == 1)
      symbolSizes.try_emplace(symbol, *sizes.begin());

  for (ValueInfoProto *input : inputs) {
    TypeProto &type = getInnermost(*input->mutable_type());
    if (!type.tensor_type().has_shape())
      continue;
    auto &shape = *type.mutable_tensor_type()->mutable_shape();
    for (TensorShapeProto::Dimension &dimension : *shape.mutable_dim())
      if (auto fixed = symbolSizes.find(getSymbol(dimension).str());
          fixed != symbolSizes.end())
        dimension.set_dim_value(fixed->second);
  }
  return Error::success();
}

} // namespace lapidary::importer
