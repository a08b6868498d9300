#include "compiler/import/Constants.h"

#include "compiler/import/Rejection.h"
#include "compiler/import/TensorData.h"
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

llvm::Expected<ElementsAttr> ConstantReader::take(TensorProto &tensor) const {
  llvm::Expected<AsmResourceBlob> bytes = takeTensorBytes(tensor, directory);
  if (!bytes)
    return bytes.takeError();
  return makeValue(context, tensor.data_type(), llvm::to_vector(tensor.dims()),
                   std::move(*bytes));
}

llvm::Expected<ElementsAttr>
ConstantReader::take(::onnx::SparseTensorProto &tensor) const {
  int32_t typeCode = tensor.values().data_type();
  SmallVector<int64_t> shape = llvm::to_vector_of<int64_t>(tensor.dims());
  llvm::Expected<int64_t> size = getTensorBytes(typeCode, shape);
  if (!size)
    return size.takeError();
  if (*size > maxDensifiedBytes)
    return reject("it is sparse, and would take more than 2 GiB once dense",
                  "store it as a dense tensor, in external data");
  if (tensor.indices().data_type() != TensorProto::INT64)
    return reject("its sparse indices are not int64");

  auto values = takeTensorBytes(*tensor.mutable_values(), directory);
  if (!values)
    return values.takeError();
  auto indexBytes = takeTensorBytes(*tensor.mutable_indices(), directory);
  if (!indexBytes)
    return indexBytes.takeError();

  // An index is either a list of coordinates or a position in the flat tensor.
  int64_t width = onnx::getElementBytes(typeCode);
  SmallVector<int64_t> indexSpace = shape;
  if (tensor.indices().dims_size() == 1)
    indexSpace = {*size / width};
  size_t rank = indexSpace.size();
  size_t count = values->getData().size() / width;
  ArrayRef<int64_t> indices = indexBytes->getDataAs<int64_t>();
  if (indices.size() != count * rank)
    return reject("its sparse indices do not match its values in number");

  AsmResourceBlob dense = HeapAsmResourceBlob::allocate(*size, width);
  std::ranges::fill(dense.getMutableData(), 0);
  for (size_t i : llvm::seq(count)) {
    ArrayRef<int64_t> index = indices.slice(i * rank, rank);
    std::optional<int64_t> position = linearize(index, indexSpace);
    if (!position)
      return reject(formatv("its sparse index {0} is outside its shape {1}",
                            formatShape(index), formatShape(shape)));
    llvm::copy(values->getData().slice(i * width, width),
               &dense.getMutableData()[*position * width]);
  }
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
  default:
    return rejectType("it", TensorProto::STRING);
  }
  return take(tensor);
}

} // namespace lapidary::importer
