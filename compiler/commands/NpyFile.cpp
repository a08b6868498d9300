// A .npy file is a magic string, a version, a header that is a Python dict
// literal behind its length, and the elements:
//
//   {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }

#include "compiler/commands/NpyFile.h"
#include "dialects/onnx/Dtype.h"
#include "runtime/include/lapidary.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CheckedArithmetic.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/Regex.h"

using namespace lapidary;
using namespace llvm;

static constexpr StringLiteral magic = "\x93NUMPY";

namespace {

/// An array as it lies in the file.
struct StoredArray {
  const Dtype *dtype = nullptr;
  /// The bytes of an element, and of the numbers that it is made of.
  int64_t width = 0, unit = 0;
  bool bigEndian = false;
  bool fortranOrder = false;
  std::vector<int64_t> shape;
  StringRef elements;
};

} // namespace

/// Returns the part of `key`'s value that the group in `pattern` matches.
static std::optional<StringRef> findField(StringRef header, StringRef key,
                                          StringRef pattern) {
  SmallVector<StringRef, 2> groups;
  if (!Regex(("['\"]" + key + "['\"] *: *" + pattern).str())
           .match(header, &groups))
    return std::nullopt;
  return groups[1];
}

static const Dtype *findNumpyDtype(StringRef spelling) {
  for (const Dtype &dtype : allDtypes())
    if (!spelling.empty() && spelling == dtype.npyName)
      return &dtype;
  return nullptr;
}

/// A string is 'S' and its bytes, or 'U' and its characters, in UTF-32.
static bool readType(StringRef spelling, StoredArray &array) {
  if (uint16_t length = 0; StringRef("SU").contains(spelling.take_front()) &&
                           to_integer(spelling.substr(1), length, 10)) {
    array.dtype = findDtype(LAPIDARY_STRING);
    array.unit = spelling.front() == 'U' ? 4 : 1;
    array.width = length * array.unit;
    return length > 0;
  }
  array.dtype = findNumpyDtype(spelling);
  if (array.dtype) {
    array.width = array.dtype->bytesOf(1);
    array.unit = array.dtype->alignment;
  }
  return array.dtype != nullptr;
}

static Error readHeader(StringRef header, StoredArray &array) {
  auto type = findField(header, "descr", "['\"]([<>|=][^'\"]*)");
  auto order = findField(header, "fortran_order", "(True|False)");
  auto sizes = findField(header, "shape", "\\(([0-9, ]*)\\)");
  if (!type || !order || !sizes)
    return createStringError("its header does not describe a plain array");
  if (!readType(type->drop_front(), array))
    return createStringError(
        "its dtype '" + *type +
        "' is not supported; save an array of numbers or str, or a .pb file");
  array.bigEndian = type->front() == '>';
  array.fortranOrder = *order == "True";

  SmallVector<StringRef> words;
  SplitString(*sizes, words, ", ");
  std::optional<int64_t> bytes = array.width;
  for (StringRef word : words) {
    int64_t &size = array.shape.emplace_back();
    bytes = bytes && to_integer(word, size, 10) ? checkedMul(*bytes, size)
                                                : std::nullopt;
  }
  if (bytes != std::ssize(array.elements))
    return createStringError("its " + Twine(array.elements.size()) +
                             " bytes of data do not match its shape (" +
                             *sizes + ")");
  return Error::success();
}

static Error readArray(StringRef file, StoredArray &array) {
  DataExtractor data(file, /*IsLittleEndian=*/true, /*AddressSize=*/8);
  DataExtractor::Cursor cursor(magic.size());
  uint8_t majorVersion = data.getU8(cursor);
  data.skip(cursor, 1);
  StringRef header = data.getBytes(
      cursor, majorVersion == 1 ? data.getU16(cursor) : data.getU32(cursor));
  if (errorToBool(cursor.takeError()))
    return createStringError("it ends inside its header");
  array.elements = file.drop_front(cursor.tell());
  return readHeader(header, array);
}

/// Where the element that is `index`th in C order lies in Fortran order.
static int64_t toFortranIndex(int64_t index, ArrayRef<int64_t> shape) {
  int64_t result = 0;
  for (int64_t size : reverse(shape)) {
    result = result * size + index % size;
    index /= size;
  }
  return result;
}

static mlir::AsmResourceBlob copyElements(const StoredArray &array) {
  int64_t width = array.width;
  mlir::AsmResourceBlob blob =
      mlir::HeapAsmResourceBlob::allocate(array.elements.size(), array.unit);
  char *out = blob.getMutableData().data();
  for (int64_t i = 0; i < std::ssize(array.elements) / width; ++i) {
    int64_t source = array.fortranOrder ? toFortranIndex(i, array.shape) : i;
    StringRef element = array.elements.substr(source * width, width);
    if (!array.bigEndian)
      out = llvm::copy(element, out);
    for (; array.bigEndian && !element.empty();
         element = element.drop_front(array.unit))
      out = llvm::copy(reverse(element.take_front(array.unit)), out);
  }
  return blob;
}

/// numpy fills each string up with zeros.
static Error splitStrings(const StoredArray &array, HostTensor &tensor) {
  ArrayRef<char> bytes = tensor.bytes.getData();
  for (; !bytes.empty(); bytes = bytes.drop_front(array.width)) {
    std::string text(bytes.data(), array.unit == 1 ? array.width : 0);
    if (array.unit > 1 &&
        !convertUTF32ToUTF8String(bytes.take_front(array.width), text))
      return createStringError("it holds a string that is not Unicode");
    tensor.strings.emplace_back(StringRef(text).rtrim('\0'));
  }
  return Error::success();
}

static Error readTensor(StringRef file, HostTensor &tensor) {
  StoredArray array;
  if (Error error = readArray(file, array))
    return error;
  tensor = {array.dtype->code, array.shape, copyElements(array)};
  return tensor.dtype == LAPIDARY_STRING ? splitStrings(array, tensor)
                                         : Error::success();
}

bool lapidary::isNpy(MemoryBufferRef file) {
  return file.getBuffer().starts_with(magic);
}

Expected<HostTensor> lapidary::parseNpy(MemoryBufferRef file) {
  HostTensor tensor;
  if (Error error = readTensor(file.getBuffer(), tensor))
    return make_error<InputError>("'" + file.getBufferIdentifier() +
                                  "': " + toString(std::move(error)));
  return tensor;
}
