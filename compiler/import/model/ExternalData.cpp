#include "compiler/import/model/ExternalData.h"

#include "compiler/import/model/Rejection.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using llvm::formatv;
using llvm::StringRef;
namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

namespace lapidary::importer {

using Path = llvm::SmallString<256>;

static bool isWithin(StringRef file, StringRef folder) {
  auto end = path::end(folder);
  return std::mismatch(path::begin(folder), end, path::begin(file),
                       path::end(file))
             .first == end;
}

/// In a Hugging Face cache, each file under `REPO/snapshots/` is a link into
/// `REPO/blobs/`, which therefore counts as part of the model's folder.
static bool isCacheBlob(StringRef file, StringRef folder) {
  StringRef blobs = path::parent_path(file);
  Path snapshots = path::parent_path(blobs);
  path::append(snapshots, "snapshots");
  return path::filename(blobs) == "blobs" && isWithin(folder, snapshots);
}

/// Bazel and Nix lay a model out as links to its files. Its data may then be
/// wherever it could be if the model had been named without the link.
static bool isBesideLinkedModel(StringRef file, StringRef model) {
  Path target;
  return !fs::real_path(model, target) &&
         isWithin(file, path::parent_path(target));
}

static StringRef getFolder(StringRef model) {
  return path::has_parent_path(model) ? path::parent_path(model) : ".";
}

static llvm::Expected<Path> findFile(StringRef location, StringRef model) {
  auto rejectOutside = [&] {
    return reject("its data file '" + location +
                      "' is outside the model's folder",
                  "keep the file beside the model, and name it by a relative "
                  "path");
  };
  if (location.empty() || location.contains('\0'))
    return reject("its data is external, but no file is named");
  Path relative = location;
  path::remove_dots(relative, /*remove_dot_dot=*/true);
  if (path::has_root_path(relative) || isWithin(relative, ".."))
    return rejectOutside();

  Path folder;
  Path file;
  std::error_code code = fs::real_path(getFolder(model), folder);
  if (!code)
    code = fs::real_path(folder + "/" + relative, file);
  if (code)
    return reject("its data file '" + location +
                      "' cannot be opened: " + code.message(),
                  "a model with external data needs its data files beside it");
  if (!isWithin(file, folder) && !isBesideLinkedModel(file, model) &&
      !isCacheBlob(file, folder))
    return rejectOutside();
  return file;
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
mapExternalData(const ::onnx::TensorProto &tensor, uint64_t size,
                const DataFolder &folder) {
  StringRef location;
  uint64_t offset = 0;
  uint64_t length = size;
  for (const auto &entry : tensor.external_data()) {
    if (entry.key() == "location")
      location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length")
      continue;
    if (!llvm::to_integer(entry.value(),
                          entry.key() == "offset" ? offset : length, 10))
      return reject(formatv("its external data has the invalid {0} '{1}'",
                            entry.key(), entry.value()));
  }
  if (length != size)
    return reject(
        formatv("its external data has {0}, but its shape and type need {1}",
                countOf(static_cast<int64_t>(length), "byte"), size));

  llvm::Expected<Path> file = findFile(location, folder.model);
  if (!file)
    return file.takeError();
  fs::file_status status;
  if (fs::status(*file, status) || !fs::is_regular_file(status))
    return reject("its data file '" + location + "' is not a regular file");
  if (offset > status.getSize() || size > status.getSize() - offset)
    return reject(formatv("its data file '{0}' is too short: it has {1} bytes, "
                          "and {2} are needed from offset {3}",
                          location, status.getSize(), size, offset),
                  "the file may be incomplete, or belong to another model");

  auto buffer = llvm::MemoryBuffer::getFileSlice(*file, size, offset);
  if (!buffer)
    return reject("its data file '" + location +
                  "' cannot be read: " + buffer.getError().message());
  if (folder.noteFile) {
    Path named(getFolder(folder.model)), relative = location;
    path::remove_dots(relative, /*remove_dot_dot=*/true);
    path::append(named, relative);
    folder.noteFile(named);
  }
  return std::move(*buffer);
}

} // namespace lapidary::importer
