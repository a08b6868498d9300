#include "compiler/import/model/TensorData.h"

#include "compiler/import/model/Rejection.h"
#include "dialects/onnx/Dtype.h"
#include "dialects/onnx/OnnxDialect.h"
#include "dialects/onnx/PackedElements.h"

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
/// a value that may be wider, and a complex one in two values.
template <typename T>
static llvm::Expected<AsmResourceBlob>
takeField(google::protobuf::RepeatedField<T> &field, int64_t size,
          int64_t width) {
  int64_t unit = std::min<int64_t>(width, sizeof(T));
  if (field.size() != size / unit)
    return reject(formatv("its data has {0}, but its shape needs {1}",
                          countOf(field.size(), "element"), size / unit));
  google::protobuf::RepeatedField<T> values = std::move(field);
  AsmResourceBlob blob = HeapAsmResourceBlob::allocate(size, width);
  char *next = blob.getMutableData().data();
  for (const T &value : values) {
    std::memcpy(next, &value, unit);
    next += unit;
  }
  return blob;
}

static llvm::Expected<AsmResourceBlob>
takeStoredBytes(TensorProto &tensor, int64_t size,
                const importer::DataFolder &folder) {
  int64_t width = findDtype(tensor.data_type())->bytesOf(1);
  if (tensor.data_location() == TensorProto::EXTERNAL) {
    auto buffer = mapExternalData(tensor, size, folder);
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

  switch (tensor.data_type()) {
  case TensorProto::FLOAT:
  case TensorProto::COMPLEX64:
    return takeField(*tensor.mutable_float_data(), size, width);
  case TensorProto::DOUBLE:
  case TensorProto::COMPLEX128:
    return takeField(*tensor.mutable_double_data(), size, width);
  case TensorProto::INT64:
    return takeField(*tensor.mutable_int64_data(), size, width);
  case TensorProto::UINT32:
  case TensorProto::UINT64:
    return takeField(*tensor.mutable_uint64_data(), size, width);
  default:
    return takeField(*tensor.mutable_int32_data(), size, width);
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

llvm::Error checkRank(int64_t rank) {
  if (rank <= onnx::maxRank)
    return llvm::Error::success();
  return reject(
      formatv("it has {0} axes, and the limit is {1}", rank, onnx::maxRank));
}

llvm::Expected<int64_t> getElementCount(int32_t typeCode,
                                        ArrayRef<int64_t> shape) {
  const Dtype *dtype = findDtype(typeCode);
  if (!dtype)
    return reject("it has the type code " + Twine(typeCode) +
                  ", which is not one of ONNX's element types");
  if (llvm::Error error = checkRank(std::ssize(shape)))
    return error;
  // An empty tensor still has strides, which must not overflow either.
  int64_t width = dtype->bytesOf(1), size = width;
  for (int64_t extent : shape) {
    if (extent < 0)
      return reject("its shape " + formatShape(shape) + " has a negative size");
    if (llvm::MulOverflow(size, std::max<int64_t>(extent, 1), size))
      return reject("its shape " + formatShape(shape) +
                    " is too large to count its bytes in 64 bits");
  }
  return llvm::is_contained(shape, 0) ? 0 : size / width;
}

llvm::Expected<AsmResourceBlob>
takeTensorBytes(TensorProto &tensor, const importer::DataFolder &folder) {
  int32_t code = tensor.data_type();
  if (code == TensorProto::STRING)
    return reject("it holds strings, where numbers are needed");
  llvm::Expected<int64_t> count =
      getElementCount(code, llvm::to_vector(tensor.dims()));
  if (!count)
    return count.takeError();
  const Dtype &dtype = *findDtype(code);
  int64_t bits = dtype.bits;
  // The typed field gives each element of 6 bits an entry of its own.
  bool isPacked =
      dtype.isPacked() &&
      (bits != 6 || tensor.int32_data().empty() || !tensor.raw_data().empty() ||
       tensor.data_location() == TensorProto::EXTERNAL);
  int64_t size = isPacked ? dtype.bytesOf(*count) : *count * dtype.bytesOf(1);
  llvm::Expected<AsmResourceBlob> blob = takeStoredBytes(tensor, size, folder);
  if (!blob)
    return blob;
  if (code == TensorProto::BOOL)
    return normalizeBools(std::move(*blob));
  if (isPacked)
    return unpackElements(blob->getData(), *count, bits);
  if (bits == 6 && llvm::any_of(blob->getDataAs<uint8_t>(),
                                [](uint8_t byte) { return byte >= 64; }))
    return reject("its data has an element of more than 6 bits");
  return blob;
}

llvm::Expected<SmallVector<StringRef>> getStrings(const TensorProto &tensor) {
  llvm::Expected<int64_t> count =
      getElementCount(TensorProto::STRING, llvm::to_vector(tensor.dims()));
  if (!count)
    return count.takeError();
  if (*count != tensor.string_data_size())
    return reject(formatv("its data has {0}, but its shape needs {1}",
                          countOf(tensor.string_data_size(), "string"),
                          *count));
  return llvm::to_vector_of<StringRef>(tensor.string_data());
}

} // namespace lapidary
