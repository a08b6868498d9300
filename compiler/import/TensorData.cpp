#include "compiler/import/TensorData.h"

#include "compiler/import/ExternalData.h"
#include "compiler/import/Rejection.h"
#include "dialects/onnx/ElementTypes.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <bit>

using namespace mlir;
using llvm::formatv;
using ::onnx::TensorProto;

static_assert(std::endian::native == std::endian::little,
              "ONNX's raw data is used in place");

namespace lapidary {

using namespace importer;

/// Makes a blob of `bytes` that keeps `owner` alive. Only data that a file has
/// placed at an odd offset is copied.
template <typename Owner>
static AsmResourceBlob adopt(std::unique_ptr<Owner> owner, StringRef bytes,
                             int64_t alignment) {
  ArrayRef<char> data(bytes.data(), bytes.size());
  if (!llvm::isAddrAligned(llvm::Align(alignment), data.data()))
    return HeapAsmResourceBlob::allocateAndCopyWithAlign(data, alignment);
  return UnmanagedAsmResourceBlob::allocateWithAlign(
      data, alignment, [owner = std::move(owner)](void *, size_t, size_t) {});
}

/// Empties one of the typed fields, which hold each element in the low bytes of
/// a value that may be wider.
template <typename T>
static llvm::Expected<AsmResourceBlob>
takeField(google::protobuf::RepeatedField<T> &field, int64_t count,
          int64_t width) {
  if (field.size() != count)
    return reject(formatv("its data has {0}, but its shape needs {1}",
                          countOf(field.size(), "element"), count));
  google::protobuf::RepeatedField<T> values = std::move(field);
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(count * width, width);
  char *next = blob.getMutableData().data();
  for (const T &value : values) {
    std::memcpy(next, &value, width);
    next += width;
  }
  return blob;
}

static llvm::Expected<AsmResourceBlob>
takeStoredBytes(TensorProto &tensor, int64_t size, StringRef directory) {
  int64_t width = onnx::getElementBytes(tensor.data_type());
  if (tensor.data_location() == TensorProto::EXTERNAL) {
    auto buffer = mapExternalData(tensor, size, directory);
    if (!buffer)
      return buffer.takeError();
    StringRef bytes = (*buffer)->getBuffer();
    return adopt(std::move(*buffer), bytes, width);
  }

  if (!tensor.raw_data().empty()) {
    std::unique_ptr<std::string> raw(tensor.release_raw_data());
    StringRef bytes = *raw;
    if (std::ssize(bytes) != size)
      return reject(formatv("its data has {0}, but its shape and type need {1}",
                            countOf(std::ssize(bytes), "byte"), size));
    return adopt(std::move(raw), bytes, width);
  }

  int64_t count = size / width;
  switch (tensor.data_type()) {
  case TensorProto::FLOAT:
    return takeField(*tensor.mutable_float_data(), count, width);
  case TensorProto::DOUBLE:
    return takeField(*tensor.mutable_double_data(), count, width);
  case TensorProto::INT64:
    return takeField(*tensor.mutable_int64_data(), count, width);
  case TensorProto::UINT32:
  case TensorProto::UINT64:
    return takeField(*tensor.mutable_uint64_data(), count, width);
  default:
    return takeField(*tensor.mutable_int32_data(), count, width);
  }
}

/// Generated code assumes that true is 1, which not every exporter writes.
static AsmResourceBlob normalizeBools(AsmResourceBlob blob) {
  ArrayRef<uint8_t> bytes = blob.getDataAs<uint8_t>();
  if (llvm::all_of(bytes, [](uint8_t byte) { return byte <= 1; }))
    return blob;
  AsmResourceBlob normal = HeapAsmResourceBlob::allocate(bytes.size(), 1);
  llvm::transform(bytes, normal.getMutableData().begin(),
                  [](uint8_t byte) { return byte != 0; });
  return normal;
}

llvm::Expected<int64_t> getTensorBytes(int32_t typeCode,
                                       ArrayRef<int64_t> shape) {
  int64_t size = onnx::getElementBytes(typeCode);
  if (size == 0)
    return rejectType("it", typeCode);
  // An empty tensor still has strides, which must not overflow either.
  for (int64_t extent : shape) {
    if (extent < 0)
      return reject("its shape " + formatShape(shape) + " has a negative size");
    if (llvm::MulOverflow(size, std::max<int64_t>(extent, 1), size))
      return reject("its shape " + formatShape(shape) + " is too large");
  }
  return llvm::is_contained(shape, 0) ? 0 : size;
}

llvm::Expected<AsmResourceBlob> takeTensorBytes(TensorProto &tensor,
                                                StringRef directory) {
  llvm::Expected<int64_t> size =
      getTensorBytes(tensor.data_type(), llvm::to_vector(tensor.dims()));
  if (!size)
    return size.takeError();
  llvm::Expected<AsmResourceBlob> blob =
      takeStoredBytes(tensor, *size, directory);
  if (blob && tensor.data_type() == TensorProto::BOOL)
    return normalizeBools(std::move(*blob));
  return blob;
}

} // namespace lapidary
