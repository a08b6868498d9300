#include "compiler/package/Depfile.h"
#include "compiler/Diagnostics.h"
#include "support/OutputFiles.h"

using namespace lapidary;
using namespace llvm;

Error lapidary::checkDepfilePaths(ArrayRef<std::string> paths) {
  auto hasNoEscape = [](unsigned char c) {
    return c < ' ' || StringRef("\\;|*<>^`").contains(static_cast<char>(c));
  };
  for (const std::string &path : paths)
    if (any_of(path, hasNoEscape))
      return createStringError(
          "--depfile cannot name '" + printable(path) +
          "': Make and Ninja share no way to write a control character or any "
          "of \\ ; | * < > ^ `; rename it");
  return Error::success();
}

static std::string escape(StringRef path) {
  std::string result;
  for (char c : path) {
    if (c == '$')
      result += '$';
    else if (c == ' ' || c == '#' || c == ':')
      result += '\\';
    result += c;
  }
  return result;
}

Error lapidary::writeDepfile(StringRef path, StringRef target,
                             ArrayRef<std::string> sources) {
  std::string text = escape(target) + ':';
  for (const std::string &source : sources)
    text += " \\\n  " + escape(source);
  text += '\n';
  // To Make, the others would be an assignment or a pattern.
  for (const std::string &source : sources)
    if (source.find_first_of("=%") == std::string::npos)
      text += escape(source) + ":\n";
  return replaceFile(path, text);
}
