// The command that the wheel puts on PATH. It becomes the compiler, which lies
// in the Python package, without the wait for Python to start.

#include <cstdio>
#include <filesystem>
#include <unistd.h>
#include <vector>

namespace fs = std::filesystem;

static const std::string release = "lapidary_onnx-" LAPIDARY_VERSION;

/// The folders in which an installer may have put the package, if it put the
/// command in a folder of `prefix`.
static std::vector<fs::path> listPackageFolders(const fs::path &prefix) {
  // An unpacked wheel, to whose files some installers only link.
  if (prefix.filename() == release + ".data")
    return {prefix.parent_path()};
  // The prefix itself is that of `pip install --target`.
  std::vector<fs::path> folders = {prefix};
  std::error_code ignored;
  for (const char *lib : {"lib", "lib64"})
    for (const fs::path &python : fs::directory_iterator(prefix / lib, ignored))
      if (python.filename().string().starts_with("python"))
        for (const char *packages : {"site-packages", "dist-packages"})
          folders.push_back(python / packages);
  return folders;
}

int main(int, char **argv) {
  std::error_code ignored;
  fs::path self = fs::read_symlink("/proc/self/exe", ignored);
  fs::path prefix = self.parent_path().parent_path();
  for (const fs::path &folder : listPackageFolders(prefix)) {
    // Several Pythons may share a prefix, each with a release of its own.
    if (!fs::exists(folder / (release + ".dist-info"), ignored))
      continue;
    fs::path compiler = folder / "lapidary_onnx/bin/lapidary";
    execv(compiler.c_str(), argv);
    std::perror(("lapidary: error: " + compiler.string()).c_str());
    return 2;
  }
  std::fprintf(
      stderr,
      "lapidary: error: the Python package lapidary-onnx " LAPIDARY_VERSION
      " is not under '%s'; link to the command that pip installed, "
      "and do not copy it\n",
      prefix.c_str());
  return 2;
}
