#include "compiler/import/model/Constants.h"

#include "compiler/import/model/Rejection.h"
#include "compiler/import/model/TensorData.h"
#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/ElementTypes.h"
#include "dialects/onnx/OnnxDialect.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using llvm::formatv;
using ::onnx::AttributeProto;
using ::onnx::TensorProto;

namespace lapidary::importer {

/// A few bytes of a sparse tensor can describe a dense one of any size.
static constexpr int64_t maxDensifiedBytes = int64_t{2} << 30;

static ElementsAttr makeValue(MLIRContext *context, int32_t typeCode,
                              ArrayRef<int64_t> shape, AsmResourceBlob bytes) {
  Type element = onnx::getElementType(context, typeCode);
  return onnx::getConstantValue(RankedTensorType::get(shape, element),
                                std::move(bytes));
}

/// Returns the row-major position of `index`, unless it is outside `shape`.
static std::optional<int64_t> linearize(ArrayRef<int64_t> index,
                                        ArrayRef<int64_t> shape) {
  int64_t position = 0;
  for (auto [coordinate, extent] : llvm::zip_equal(index, shape)) {
    if (coordinate < 0 || coordinate >= extent)
      return std::nullopt;
    position = position * extent + coordinate;
  }
  return position;
}

/// Returns where in the flat dense tensor each of a sparse one's values goes.
static llvm::Expected<SmallVector<int64_t>>
takePositions(::onnx::SparseTensorProto &tensor, int64_t denseCount,
              const DataFolder &folder) {
  if (tensor.indices().data_type() != TensorProto::INT64)
    return reject("its sparse indices are not int64");
  auto bytes = takeTensorBytes(*tensor.mutable_indices(), folder);
  if (!bytes)
    return bytes.takeError();
  llvm::Expected<int64_t> count = getElementCount(
      tensor.values().data_type(), llvm::to_vector(tensor.values().dims()));
  if (!count)
    return count.takeError();

  // An index is either a list of coordinates or a position in the flat tensor.
  SmallVector<int64_t> shape = llvm::to_vector_of<int64_t>(tensor.dims());
  SmallVector<int64_t> indexSpace = shape;
  if (tensor.indices().dims_size() == 1)
    indexSpace = {denseCount};
  size_t rank = indexSpace.size();
  ArrayRef<int64_t> indices = bytes->getDataAs<int64_t>();
  if (*count > denseCount || indices.size() != *count * rank)
    return reject("its sparse indices do not match its values in number");

  SmallVector<int64_t> positions;
  for (int64_t i : llvm::seq(*count)) {
    ArrayRef<int64_t> index = indices.slice(i * rank, rank);
    std::optional<int64_t> position = linearize(index, indexSpace);
    if (!position)
      return reject(formatv("its sparse index {0} is outside its shape {1}",
                            formatShape(index), formatShape(shape)));
    positions.push_back(*position);
  }
  return positions;
}

static ElementsAttr makeStrings(MLIRContext *context, ArrayRef<int64_t> shape,
                                ArrayRef<StringRef> strings) {
  return DenseElementsAttr::get(
      RankedTensorType::get(shape, onnx::StringType::get(context)), strings);
}

llvm::Expected<ElementsAttr> ConstantReader::take(TensorProto &tensor) const {
  SmallVector<int64_t> shape = llvm::to_vector_of<int64_t>(tensor.dims());
  if (tensor.data_type() == TensorProto::STRING) {
    auto strings = getStrings(tensor);
    if (!strings)
      return strings.takeError();
    return makeStrings(context, shape, *strings);
  }
  llvm::Expected<AsmResourceBlob> bytes = takeTensorBytes(tensor, folder);
  if (!bytes)
    return bytes.takeError();
  return makeValue(context, tensor.data_type(), shape, std::move(*bytes));
}

llvm::Expected<ElementsAttr>
ConstantReader::take(::onnx::SparseTensorProto &tensor) const {
  int32_t typeCode = tensor.values().data_type();
  bool holdsStrings = typeCode == TensorProto::STRING;
  SmallVector<int64_t> shape = llvm::to_vector_of<int64_t>(tensor.dims());
  llvm::Expected<int64_t> count = getElementCount(typeCode, shape);
  if (!count)
    return count.takeError();
  int64_t width = holdsStrings ? int64_t{sizeof(StringRef)}
                               : findDtype(typeCode)->bytesOf(1);
  if (*count > maxDensifiedBytes / width)
    return reject("it is sparse, and would take more than 2 GiB once dense",
                  "store it as a dense tensor, in external data");
  auto positions = takePositions(tensor, *count, folder);
  if (!positions)
    return positions.takeError();

  if (holdsStrings) {
    auto strings = getStrings(tensor.values());
    if (!strings)
      return strings.takeError();
    std::vector<StringRef> dense(*count, "");
    for (auto [position, string] : llvm::zip_equal(*positions, *strings))
      dense[position] = string;
    return makeStrings(context, shape, dense);
  }

  auto values = takeTensorBytes(*tensor.mutable_values(), folder);
  if (!values)
    return values.takeError();
  AsmResourceBlob dense = HeapAsmResourceBlob::allocate(*count * width, width);
  std::ranges::fill(dense.getMutableData(), 0);
  for (auto [i, position] : llvm::enumerate(*positions))
    llvm::copy(values->getData().slice(i * width, width),
               &dense.getMutableData()[position * width]);
  return makeValue(context, typeCode, shape, std::move(dense));
}

llvm::Expected<ElementsAttr>
ConstantReader::take(::onnx::NodeProto &node) const {
  if (node.attribute_size() != 1)
    return reject("it has " + countOf(node.attribute_size(), "attribute") +
                  ", but Constant takes exactly one");
  AttributeProto &attribute = *node.mutable_attribute(0);
  TensorProto tensor;
  switch (attribute.type()) {
  case AttributeProto::TENSOR:
    return take(*attribute.mutable_t());
  case AttributeProto::SPARSE_TENSOR:
    return take(*attribute.mutable_sparse_tensor());
  case AttributeProto::INT:
    tensor.set_data_type(TensorProto::INT64);
    tensor.add_int64_data(attribute.i());
    break;
  case AttributeProto::INTS:
    tensor.set_data_type(TensorProto::INT64);
    tensor.add_dims(attribute.ints_size());
    tensor.mutable_int64_data()->Swap(attribute.mutable_ints());
    break;
  case AttributeProto::FLOAT:
    tensor.set_data_type(TensorProto::FLOAT);
    tensor.add_float_data(attribute.f());
    break;
  case AttributeProto::FLOATS:
    tensor.set_data_type(TensorProto::FLOAT);
    tensor.add_dims(attribute.floats_size());
    tensor.mutable_float_data()->Swap(attribute.mutable_floats());
    break;
  case AttributeProto::STRING:
    return makeStrings(context, {}, {attribute.s()});
  default:
    return makeStrings(context, {attribute.strings_size()},
                       llvm::to_vector_of<StringRef>(attribute.strings()));
  }
  return take(tensor);
}

} // namespace lapidary::importer
