#include "compiler/commands/precision/Samples.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace lapidary::precision {

Expected<ValueFiles> Sample::open() const {
  ValueFiles files("input");
  if (Error error = sys::fs::is_directory(path) ? files.addFolder(path)
                                                : files.addArchive(path))
    return error;
  return files;
}

Expected<std::vector<Sample>> findSamples(StringRef path, size_t fewest) {
  std::vector<Sample> samples;
  std::error_code code;
  if (sys::fs::is_regular_file(path) || sys::fs::exists(path + "/input_0.pb"))
    samples.push_back({path.str()});
  else
    for (sys::fs::directory_iterator entry(path, code), end;
         !code && entry != end; entry.increment(code)) {
      StringRef name = sys::path::filename(entry->path());
      // Hidden files are those that an editor or an archiver leaves.
      if (sys::fs::is_directory(entry->path())
              ? name.starts_with("test_data_set_")
              : name.ends_with_insensitive(".npz") && !name.starts_with("."))
        samples.push_back({entry->path()});
    }
  if (code)
    return createFileError(path, code);
  if (samples.empty())
    return make_error<InputError>(
        "'" + path +
        "' has no samples; it needs folders test_data_set_N/ of input_N.pb, or "
        "an .npz file for each sample");
  if (samples.size() < fewest)
    return make_error<InputError>(formatv(
        "'{0}' has {1} sample{2}, but --precision auto needs at least {3}, so "
        "as to check its choice on some that it was not fitted to; 32 are "
        "usual",
        path, samples.size(), samples.size() == 1 ? "" : "s", fewest));
  llvm::sort(samples, [](const Sample &lhs, const Sample &rhs) {
    return StringRef(lhs.path).compare_numeric(rhs.path) < 0;
  });
  return samples;
}

} // namespace lapidary::precision
