#include "compiler/import/model/ModelReader.h"

#include "compiler/import/model/RejectedError.h"
#include "compiler/import/model/Rejection.h"

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "google/protobuf/wire_format_lite.h"
#include "onnx/defs/parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using ::onnx::ModelProto;
namespace fs = llvm::sys::fs;
namespace protobuf = google::protobuf;

namespace lapidary::importer {

/// Enough of a file's start to tell whether it is a text.
static constexpr uint64_t signatureBytes = 64;

/// How deeply messages, or a text's brackets, may nest. The parsers recurse.
static constexpr int maxNesting = 1000;

static constexpr StringRef utf8Mark = "\xef\xbb\xbf";

static bool isUtf16(StringRef file) {
  return llvm::hasUTF16ByteOrderMark({file.data(), file.size()});
}

/// A text model starts with a byte-order mark, its header or a comment. None is
/// a tag that a serialized `ModelProto` could start with.
static bool isText(StringRef path, StringRef signature) {
  signature = signature.ltrim();
  return path.ends_with(".onnxtxt") || signature.starts_with("<") ||
         signature.starts_with("#") || signature.starts_with(utf8Mark) ||
         isUtf16(signature);
}

static bool nestsTooDeeply(StringRef text) {
  int depth = 0;
  for (size_t i = 0; i < text.size() && depth <= maxNesting; ++i) {
    if (text[i] == '#')
      i = std::min(text.find('\n', i), text.size());
    else if (text[i] == '"')
      for (++i; i < text.size() && text[i] != '"'; ++i)
        i += text[i] == '\\';
    else
      depth += StringRef("({[").contains(text[i]) -
               StringRef(")}]").contains(text[i]);
  }
  return depth > maxNesting;
}

/// The same for the rest of a message of `type`. Protobuf does not say why it
/// has refused a file.
static bool nestsTooDeeply(protobuf::io::CodedInputStream &stream,
                           const protobuf::Descriptor &type, int depth) {
  using Wire = protobuf::internal::WireFormatLite;
  if (depth > maxNesting)
    return true;
  while (uint32_t tag = stream.ReadTag()) {
    const auto *field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    if (field && field->message_type() &&
        Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED) {
      auto limit = stream.ReadLengthAndPushLimit();
      if (nestsTooDeeply(stream, *field->message_type(), depth + 1))
        return true;
      if (!stream.CheckEntireMessageConsumedAndPopLimit(limit))
        return false;
    } else if (!Wire::SkipField(&stream, tag)) {
      return false;
    }
  }
  return false;
}

/// Says what a file that did not parse is instead, where that can be told.
static llvm::Error rejectBinary(StringRef file) {
  if (file.empty())
    return reject("the file is empty");
  if (file.starts_with("version https://git-lfs"))
    return reject("the file is a Git LFS pointer, not the model itself",
                  "fetch the model with 'git lfs pull'");
  if (file.starts_with("PK\x03\x04"))
    return reject("the file is a zip archive, not an ONNX model",
                  "unpack it; if it is a PyTorch checkpoint, export the model "
                  "with torch.onnx.export");
  if (file.starts_with("\x80") && file.size() > 1 && file[1] >= 2 &&
      file[1] <= 5)
    return reject("the file is a Python pickle, such as a PyTorch checkpoint, "
                  "not an ONNX model",
                  "export the model with torch.onnx.export");
  if (file.substr(8).starts_with("{\"") || file.starts_with("GGUF"))
    return reject("the file holds weights as safetensors or GGUF, and is not "
                  "an ONNX model",
                  "export the model that they belong to");
  if (file.substr(4).starts_with("ORTM"))
    return reject("the file is in ONNX Runtime's own format, not ONNX",
                  "use the .onnx file that it was converted from");
  if (file.size() > std::numeric_limits<int32_t>::max())
    return reject("the file is larger than the 2 GiB that protobuf can hold",
                  "save the model with its weights as external data");
  protobuf::io::CodedInputStream stream(file.bytes_begin(),
                                        static_cast<int>(file.size()));
  if (nestsTooDeeply(stream, *ModelProto::descriptor(), 0))
    return reject("the file's graphs or types nest more than " +
                  Twine(maxNesting) + " messages deep");
  return reject("the file is not an ONNX model, or it is cut short or damaged");
}

static LogicalResult parseText(MLIRContext &context, StringRef path,
                               StringRef file, ModelProto &model) {
  file.consume_front(utf8Mark);
  std::string text;
  if (!isUtf16(file))
    text = file;
  else if (!llvm::convertUTF16ToUTF8String(ArrayRef(file.data(), file.size()),
                                           text))
    return emitError(UnknownLoc::get(&context),
                     "the text starts as UTF-16, but is cut short or damaged");
  if (nestsTooDeeply(text))
    return emitError(UnknownLoc::get(&context))
           << "the text's brackets nest more than " << maxNesting << " deep";
  ::onnx::OnnxParser parser(text.c_str());
  std::string message;
  try {
    ::onnx::Common::Status status = parser.Parse(model);
    if (status.IsOK())
      return success();
    // The lines before the last give the position and quote the text.
    message = StringRef(status.ErrorMessage()).rtrim().rsplit('\n').second;
  } catch (const std::logic_error &) {
    message = "a number is malformed or out of range";
  } catch (const std::exception &exception) {
    message = exception.what();
  }

  // The parser gives its position only as a string.
  std::string position = parser.GetCurrentPos();
  SmallVector<StringRef> numbers;
  unsigned line = 0;
  unsigned column = 0;
  if (llvm::Regex("([0-9]+)[^0-9]+([0-9]+)").match(position, &numbers)) {
    llvm::to_integer(numbers[1], line);
    llvm::to_integer(numbers[2], column);
  }
  return emitError(FileLineColLoc::get(&context, path, line, column),
                   "invalid ONNX text: " + message);
}

llvm::Expected<ModelProto> readModel(MLIRContext &context, StringRef path) {
  auto fileError = [&](std::error_code code) {
    return llvm::createFileError(path, code);
  };
  fs::file_status status;
  if (std::error_code code = fs::status(path, status))
    return fileError(code);
  if (!fs::is_regular_file(status))
    return llvm::createFileError(
        path, llvm::createStringError("a model must be a regular file"));
  auto signature = llvm::MemoryBuffer::getFileSlice(
      path, std::min(status.getSize(), signatureBytes), /*Offset=*/0);
  if (!signature)
    return fileError(signature.getError());

  ModelProto model;
  if (isText(path, (*signature)->getBuffer())) {
    auto text = llvm::MemoryBuffer::getFile(path);
    if (!text)
      return fileError(text.getError());
    if (failed(parseText(context, path, (*text)->getBuffer(), model)))
      return llvm::make_error<RejectedError>();
    return model;
  }

  // The file is streamed: a mapping would hold every weight a second time.
  int descriptor = -1;
  if (std::error_code code = fs::openFileForRead(path, descriptor))
    return fileError(code);
  protobuf::io::FileInputStream stream(descriptor);
  stream.SetCloseOnDelete(true);
  protobuf::io::CodedInputStream coded(&stream);
  coded.SetRecursionLimit(maxNesting);
  bool parsed =
      model.ParseFromCodedStream(&coded) && coded.ConsumedEntireMessage();
  if (stream.GetErrno() != 0)
    return fileError({stream.GetErrno(), std::generic_category()});
  if (parsed && model.has_graph())
    return model;
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return fileError(file.getError());
  report(UnknownLoc::get(&context), rejectBinary((*file)->getBuffer()));
  return llvm::make_error<RejectedError>();
}

} // namespace lapidary::importer
