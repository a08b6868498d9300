#include "support/ScratchDirectory.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <cstdlib>

using namespace lapidary;
using namespace llvm;

Error lapidary::writeFile(StringRef path,
                          function_ref<void(raw_pwrite_stream &)> fill) {
  std::error_code code;
  raw_fd_ostream os(path, code);
  if (!code) {
    fill(os);
    if (path == "-")
      os.flush();
    else
      os.close();
    code = os.error();
    os.clear_error();
  }
  return code ? createFileError(path, code) : Error::success();
}

Expected<ScratchDirectory> ScratchDirectory::createIn(StringRef parent) {
  // No tool takes an absolute path for an option.
  SmallString<128> pattern(parent);
  sys::path::append(pattern, ".lapidary-XXXXXX");
  if (std::error_code code = sys::fs::make_absolute(pattern))
    return createFileError(parent, code);
  std::string root(pattern);
  if (!mkdtemp(root.data()))
    return createFileError(parent, errnoAsErrorCode());
  return ScratchDirectory(std::move(root));
}

Expected<ScratchDirectory> ScratchDirectory::create() {
  SmallString<128> parent;
  sys::path::system_temp_directory(/*erasedOnReboot=*/true, parent);
  return createIn(parent);
}

ScratchDirectory::~ScratchDirectory() {
  if (root.empty())
    return;
  std::ignore = sys::fs::remove_directories(root);
  for (const std::string &file : files)
    sys::DontRemoveFileOnSignal(file);
}

std::string ScratchDirectory::reserve(const Twine &name) {
  SmallString<128> path(root);
  sys::path::append(path, name);
  sys::RemoveFileOnSignal(path);
  return files.emplace_back(path);
}

Expected<std::string>
ScratchDirectory::write(const Twine &name,
                        function_ref<void(raw_pwrite_stream &)> fill) {
  std::string path = reserve(name);
  if (Error error = writeFile(path, fill))
    return error;
  return path;
}

Expected<std::string> ScratchDirectory::write(MemoryBufferRef file) {
  return write(file.getBufferIdentifier(),
               [&](raw_ostream &os) { os << file.getBuffer(); });
}
