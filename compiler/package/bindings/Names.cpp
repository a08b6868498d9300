#include "compiler/package/bindings/Names.h"
#include "compiler/package/Ports.h"
#include "compiler/package/bindings/TakenNames.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace lapidary;
using namespace llvm;

static std::string toIdentifierCharacters(StringRef text) {
  std::string result(text);
  std::ranges::replace_if(result, std::not_fn(isAlnum), '_');
  return result;
}

/// Spells a character beyond ASCII by its code point, and a byte that is no
/// UTF-8 by its value, so that names which differ only in those stay apart.
static std::string toAscii(StringRef text) {
  std::string result;
  for (const UTF8 *next = text.bytes_begin(); next != text.bytes_end();) {
    UTF32 point = 0;
    if (convertUTF8Sequence(&next, text.bytes_end(), &point,
                            strictConversion) != conversionOK)
      result += "x" + utohexstr(*next++, /*LowerCase=*/true);
    else if (point < 0x80)
      result += static_cast<char>(point);
    else
      result += formatv("u{0:x-4}", point);
  }
  return result;
}

bool lapidary::isLibraryName(StringRef name) {
  return !name.empty() && !isDigit(name.front()) &&
         name == toIdentifierCharacters(name) && !isBasicHeader(name);
}

std::string lapidary::toLibraryName(StringRef text) {
  std::string name = toIdentifierCharacters(toAscii(text));
  if (!isLibraryName(name) || isSystemName(name))
    name = "model_" + name;
  // A file's name has at most 255 bytes, and the longest adds some 30 to this.
  constexpr size_t longest = 200;
  if (name.size() <= longest)
    return name;
  std::string digest = formatv("_{0:x-16}", xxh3_64bits(text));
  return name.substr(0, longest - digest.size()) + digest;
}

/// Escapes what could end a comment or continue it, as such or as a trigraph.
static std::string toCommentText(StringRef text) {
  std::string result;
  for (char c : text) {
    bool startsTrigraph = c == '?' && StringRef(result).ends_with("?");
    if (isPrint(c) && c != '\\' && c != '*' && !startsTrigraph)
      result += c;
    else
      result += "\\x" + toHex(StringRef(&c, 1));
  }
  return result;
}

std::string lapidary::listPorts(const Signature &signature,
                                StringRef separator) {
  std::vector<std::string> lines;
  for (auto [noun, ports] : {std::pair("input", &signature.inputs),
                             std::pair("output", &signature.outputs)})
    for (auto [index, port] : enumerate(*ports))
      lines.push_back(formatv("{0} {1} \"{2}\": {3}{4}", noun, index,
                              toCommentText(port.name),
                              toCommentText(formatType(port)),
                              isRequired(port) ? "" : ", optional"));
  for (auto [index, state] : enumerate(signature.states))
    lines.push_back(formatv("state {0} \"{1}\": {2}", index,
                            toCommentText(state.input.name),
                            toCommentText(formatState(state))));
  return join(lines, separator);
}

std::vector<std::string> lapidary::nameParameters(StringRef prefix,
                                                  ArrayRef<Port> ports) {
  // Free Pascal tells identifiers apart by their first 127 characters.
  constexpr size_t longest = 100;
  std::vector<std::string> names;
  StringSet<> used;
  for (const Port &port : ports) {
    // C++ reserves names with two underscores in a row.
    std::string letters = toIdentifierCharacters(port.name).substr(0, longest);
    SmallVector<StringRef> words = {prefix};
    SplitString(letters, words, "_");
    // The prefix alone is a keyword in C# and in Pascal.
    if (words.size() == 1)
      words.push_back("value");
    std::string base = join(words, "_"), name = base;
    for (int suffix = 2; !used.insert(StringRef(name).lower()).second; ++suffix)
      name = formatv("{0}_{1}", base, suffix);
    names.push_back(std::move(name));
  }
  return names;
}
