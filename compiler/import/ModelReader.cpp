#include "compiler/import/ModelReader.h"

#include "compiler/import/Importer.h"
#include "compiler/import/Rejection.h"

#include "google/protobuf/io/zero_copy_stream_impl.h"
#include "onnx/defs/parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using ::onnx::ModelProto;
namespace fs = llvm::sys::fs;

namespace lapidary::importer {

/// Enough of a file's start to tell what kind of file it is.
static constexpr uint64_t signatureBytes = 64;

/// A text model starts with its header or a comment. Neither character is a
/// tag that a serialized `ModelProto` could start with.
static bool isText(StringRef path, StringRef signature) {
  signature = signature.ltrim();
  return path.ends_with(".onnxtxt") || signature.starts_with("<") ||
         signature.starts_with("#");
}

/// Says what a file that did not parse is instead, where that can be told.
static llvm::Error rejectBinary(StringRef signature, uint64_t size) {
  if (size == 0)
    return reject("the file is empty");
  if (signature.starts_with("version https://git-lfs"))
    return reject("the file is a Git LFS pointer, not the model itself",
                  "fetch the model with 'git lfs pull'");
  if (signature.starts_with("PK\x03\x04"))
    return reject("the file is a zip archive, not an ONNX model",
                  "unpack it; if it is a PyTorch checkpoint, export the model "
                  "with torch.onnx.export");
  if (signature.substr(4).starts_with("ORTM"))
    return reject("the file is in ONNX Runtime's own format, not ONNX",
                  "use the .onnx file that it was converted from");
  if (size > std::numeric_limits<int32_t>::max())
    return reject("the file is larger than the 2 GiB that protobuf can hold",
                  "save the model with its weights as external data");
  return reject("the file is not an ONNX model, or it is cut short or damaged");
}

static LogicalResult parseText(MLIRContext &context, StringRef path,
                               const char *text, ModelProto &model) {
  ::onnx::OnnxParser parser(text);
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
    if (failed(parseText(context, path, (*text)->getBufferStart(), model)))
      return llvm::make_error<RejectedError>();
    return model;
  }

  // The file is streamed: a mapping would hold every weight a second time.
  int descriptor = -1;
  if (std::error_code code = fs::openFileForRead(path, descriptor))
    return fileError(code);
  google::protobuf::io::FileInputStream stream(descriptor);
  stream.SetCloseOnDelete(true);
  bool parsed = model.ParseFromZeroCopyStream(&stream);
  if (stream.GetErrno() != 0)
    return fileError({stream.GetErrno(), std::generic_category()});
  if (parsed && model.has_graph())
    return model;
  report(UnknownLoc::get(&context),
         rejectBinary((*signature)->getBuffer(), status.getSize()));
  return llvm::make_error<RejectedError>();
}

} // namespace lapidary::importer
