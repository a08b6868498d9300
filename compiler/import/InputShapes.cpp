#include "compiler/import/InputShapes.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/Types.h"
#include "dialects/onnx/SizeHints.h"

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
                               const ImportOptions &options) {
  llvm::SetVector<StringRef> symbols;
  for (const ValueInfoProto *input : inputs)
    for (StringRef symbol : getSymbols(input->type()))
      if (!symbol.empty())
        symbols.insert(symbol);
  auto check = [&](StringRef option, const auto &values) -> Error {
    for (StringRef symbol : llvm::make_first_range(values))
      if (!symbols.contains(symbol))
        return unknownName(option, "symbolic dimension", symbol,
                           symbols.getArrayRef());
    return Error::success();
  };
  if (!options.allowUnusedDims)
    if (Error error = check("--dim", options.dims))
      return error;
  if (Error error = check("--dim", options.ranges))
    return error;
  return check("--typical", options.typicalSizes);
}

/// Fails if `option` gives `symbol` a size that `--dim` has ruled out.
static Error checkInRange(StringRef option, const std::string &symbol,
                          int64_t size, const ImportOptions &options) {
  auto found = options.ranges.find(symbol);
  if (found == options.ranges.end() || found->second.contains(size))
    return Error::success();
  return llvm::createStringError(
      formatv("{0}: the size {1} for '{2}' is outside the range {3}..{4} that "
              "--dim gives it",
              option, size, symbol, found->second.min, found->second.max));
}

static Error checkTypicalSizes(const ImportOptions &options) {
  for (const auto &[symbol, size] : options.typicalSizes) {
    if (auto fixed = options.dims.find(symbol);
        fixed != options.dims.end() && fixed->second != size)
      return llvm::createStringError(
          formatv("--typical: the size {0} for '{1}' is not the {2} at which "
                  "--dim fixes it",
                  size, symbol, fixed->second));
    if (Error error = checkInRange("--typical", symbol, size, options))
      return error;
  }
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
  if (Error error = checkSymbolsExist(inputs, options))
    return error;
  if (Error error = checkTypicalSizes(options))
    return error;
  SymbolSizes symbolSizes = options.dims;
  for (const auto &[symbol, range] : options.ranges)
    if (range.min == range.max)
      symbolSizes[symbol] = range.min;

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
  for (const auto &[symbol, sizes] : implied) {
    for (int64_t size : sizes)
      if (Error error = checkInRange("--shape", symbol, size, options))
        return error;
    // A name that was given several sizes says nothing of the other inputs.
    if (sizes.size() == 1)
      symbolSizes.try_emplace(symbol, *sizes.begin());
  }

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

void addSizeHints(Builder &builder, ArrayRef<StringRef> symbols,
                  const ImportOptions &options, NamedAttrList &attrs) {
  NamedAttrList ranges, typicalSizes;
  for (const auto &[symbol, range] : options.ranges)
    if (llvm::is_contained(symbols, symbol))
      ranges.set(symbol, builder.getDenseI64ArrayAttr({range.min, range.max}));
  for (const auto &[symbol, size] : options.typicalSizes)
    if (llvm::is_contained(symbols, symbol))
      typicalSizes.set(symbol, builder.getI64IntegerAttr(size));
  if (!ranges.empty())
    attrs.set(onnx::rangesAttrName, builder.getDictionaryAttr(ranges));
  if (!typicalSizes.empty())
    attrs.set(onnx::typicalAttrName, builder.getDictionaryAttr(typicalSizes));
}

} // namespace lapidary::importer
