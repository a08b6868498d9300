#include "support/OutputFiles.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

#include <utime.h>

using namespace lapidary;
using namespace llvm;

Error lapidary::replaceFile(StringRef path, StringRef text) {
  auto fill = [&](raw_ostream &os) { os << text; };
  sys::fs::file_status status;
  if (path == "-" || (!sys::fs::status(path, status, /*follow=*/false) &&
                      !sys::fs::is_regular_file(status)))
    return writeFile(path, fill);

  Expected<ScratchDirectory> scratch =
      ScratchDirectory::createIn(sys::path::parent_path(path));
  if (!scratch)
    return scratch.takeError();
  Expected<std::string> written =
      scratch->write(sys::path::filename(path), fill);
  if (!written)
    return written.takeError();
  if (std::error_code code = sys::fs::rename(*written, path))
    return createFileError(path, code);
  return Error::success();
}

static Error moveAll(const Paths &paths, StringRef directory) {
  Paths destinations;
  for (const std::string &path : paths) {
    SmallString<128> destination(directory);
    sys::path::append(destination, sys::path::filename(path));
    destinations.emplace_back(destination);
    // Some network file systems let nobody set a date, which is no failure.
    const utimbuf longAgo = {};
    utime(path.c_str(), &longAgo);
  }
  // Others of the old set stay: compiles that run side by side share some.
  if (paths.size() > 1)
    if (std::error_code code = sys::fs::remove(destinations.back()))
      return createFileError(destinations.back(), code);
  for (auto [path, destination] : zip_equal(paths, destinations))
    if (std::error_code code = sys::fs::rename(path, destination))
      return createFileError(destination, code);
  for (const std::string &destination : destinations)
    utime(destination.c_str(), nullptr);
  return Error::success();
}

Error lapidary::publishFiles(
    StringRef directory,
    function_ref<Expected<Paths>(ScratchDirectory &)> fill) {
  bool existed = sys::fs::exists(directory);
  if (std::error_code code = sys::fs::create_directories(
          directory, /*IgnoreExisting=*/true, sys::fs::all_all))
    return createFileError(directory, code);
  // A directory that has been given files cannot be removed.
  auto removeIfEmpty = make_scope_exit([&] {
    if (!existed)
      std::ignore = sys::fs::remove(directory);
  });

  Expected<ScratchDirectory> scratch = ScratchDirectory::createIn(directory);
  if (!scratch)
    return scratch.takeError();
  Expected<Paths> paths = fill(*scratch);
  return paths ? moveAll(*paths, directory) : paths.takeError();
}
