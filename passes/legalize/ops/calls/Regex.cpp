// Thompson's construction, by recursive descent. Jumps are relative, so the
// steps of a part can be joined and copied as they are.

#include "passes/legalize/ops/calls/Regex.h"

#include "passes/legalize/core/Node.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/ConvertUTF.h"

namespace lapidary {
namespace {

/// Characters, as ranges that include their ends.
using CharacterSet = std::vector<std::pair<int32_t, int32_t>>;

class Parser {
public:
  explicit Parser(StringRef pattern) : pattern(pattern), rest(pattern) {}

  Automaton parse();

private:
  Automaton parseAlternatives(int depth);
  Automaton parseRepetition(int depth);
  /// The least and the most times, or -1 for no most.
  std::optional<std::pair<int, int>> parseCount();
  Automaton parseAtom(int depth);
  Automaton parseGroup(int depth);
  CharacterSet parseBrackets();
  std::optional<CharacterSet> parseNamedSet();
  int32_t parseCharacter();
  int32_t parseEscape();
  void append(Automaton &whole, const Automaton &part) const;
  [[noreturn]] void reject(const Twine &fault) const;

  StringRef pattern, rest;
};

} // namespace

constexpr int32_t lastCharacter = 0x10ffff;
constexpr int mostRepeats = 1000, deepestGroup = 200;
constexpr size_t mostSteps = 100000;

static int32_t lengthOf(const Automaton &part) {
  return static_cast<int32_t>(part.size());
}

static Automaton matchAny(const CharacterSet &set) {
  Automaton steps = {{RegexSet, static_cast<int32_t>(set.size())}};
  for (auto [first, last] : set)
    steps.push_back({RegexRange, first, last});
  return steps;
}

static CharacterSet complement(CharacterSet set) {
  llvm::sort(set);
  CharacterSet others;
  int32_t next = 0;
  for (auto [first, last] : set) {
    if (first > next)
      others.emplace_back(next, first - 1);
    next = std::max(next, last + 1);
  }
  others.emplace_back(next, lastCharacter);
  return others;
}

/// The ends of the ranges of a class that POSIX or Perl names; "" for no class.
static StringRef findRanges(StringRef name) {
  return llvm::StringSwitch<StringRef>(name)
      .Case("alnum", "09AZaz")
      .Case("alpha", "AZaz")
      .Case("ascii", StringRef("\0\x7f", 2))
      .Case("blank", "\t\t  ")
      .Case("cntrl", StringRef("\0\x1f\x7f\x7f", 4))
      .Cases("digit", "\\d", "09")
      .Case("graph", "!~")
      .Case("lower", "az")
      .Case("print", " ~")
      .Case("punct", "!/:@[`{~")
      .Case("space", "\t\r  ")
      .Case("\\s", "\t\n\f\r  ")
      .Case("upper", "AZ")
      .Cases("word", "\\w", "09AZ__az")
      .Case("xdigit", "09AFaf")
      .Default("");
}

static CharacterSet makeSet(StringRef ranges, bool isNegated) {
  CharacterSet set;
  for (; !ranges.empty(); ranges = ranges.drop_front(2))
    set.emplace_back(ranges[0], ranges[1]);
  return isNegated ? complement(set) : set;
}

void Parser::reject(const Twine &fault) const {
  throw Rejection(("the regular expression '" + pattern + "' " + fault +
                   ", at byte " + Twine(pattern.size() - rest.size()))
                      .str(),
                  "write it with plain classes such as [a-zA-Z], or bind the "
                  "node to a C function with --extern-op");
}

void Parser::append(Automaton &whole, const Automaton &part) const {
  if (whole.size() + part.size() > mostSteps)
    reject("is too large");
  llvm::append_range(whole, part);
}

int32_t Parser::parseEscape() {
  if (rest.consume_front("x")) {
    bool hasBraces = rest.consume_front("{");
    StringRef digits =
        hasBraces ? rest.take_while(llvm::isHexDigit) : rest.take_front(2);
    rest = rest.drop_front(digits.size());
    uint32_t code = 0;
    if (digits.getAsInteger(16, code) || code > lastCharacter ||
        (hasBraces ? !rest.consume_front("}") : digits.size() < 2))
      reject("has a malformed \\x");
    return static_cast<int32_t>(code);
  }
  if (rest.empty())
    reject("ends in a backslash");
  char letter = rest.front();
  size_t control = StringRef("afnrtv").find(letter);
  if (control == StringRef::npos &&
      (llvm::isAlnum(letter) || !llvm::isASCII(letter)))
    reject("has an escape that is not supported");
  rest = rest.drop_front();
  return control == StringRef::npos ? letter : "\a\f\n\r\t\v"[control];
}

int32_t Parser::parseCharacter() {
  if (rest.consume_front("\\"))
    return parseEscape();
  const llvm::UTF8 *next = rest.bytes_begin();
  llvm::UTF32 code = 0;
  if (llvm::convertUTF8Sequence(&next, rest.bytes_end(), &code,
                                llvm::strictConversion) != llvm::conversionOK)
    reject("is not UTF-8");
  rest = rest.drop_front(next - rest.bytes_begin());
  return static_cast<int32_t>(code);
}

/// One of \d, \s and \w, or of their opposites.
std::optional<CharacterSet> Parser::parseNamedSet() {
  StringRef name = rest.take_front(2), ranges = findRanges(name.lower());
  if (ranges.empty())
    return std::nullopt;
  rest = rest.drop_front(2);
  return makeSet(ranges, llvm::isUpper(name.back()));
}

CharacterSet Parser::parseBrackets() {
  bool isNegated = rest.consume_front("^");
  CharacterSet set;
  // A bracket that comes first stands for itself.
  do {
    if (rest.empty())
      reject("lacks a ]");
    if (rest.starts_with("[:") && rest.drop_front(2).contains(":]")) {
      StringRef name;
      std::tie(name, rest) = rest.drop_front(2).split(":]");
      bool isOpposite = name.consume_front("^");
      if (findRanges(name).empty())
        reject("names an unknown class");
      llvm::append_range(set, makeSet(findRanges(name), isOpposite));
    } else if (std::optional<CharacterSet> named = parseNamedSet()) {
      llvm::append_range(set, *named);
    } else {
      int32_t first = parseCharacter(), last = first;
      if (rest.size() > 1 && rest[1] != ']' && rest.consume_front("-"))
        last = parseCharacter();
      if (last < first)
        reject("has a range that falls");
      set.emplace_back(first, last);
    }
  } while (!rest.consume_front("]"));
  return isNegated ? complement(set) : set;
}

Automaton Parser::parseGroup(int depth) {
  if (depth == deepestGroup)
    reject("nests too deeply");
  if (rest.consume_front("?P<") || rest.consume_front("?<")) {
    rest = rest.drop_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    if (!rest.consume_front(">"))
      reject("has a malformed name, or looks behind");
  } else if (rest.consume_front("?") && !rest.consume_front(":")) {
    reject("has flags, or looks ahead");
  }
  Automaton inside = parseAlternatives(depth + 1);
  if (!rest.consume_front(")"))
    reject("lacks a )");
  return inside;
}

Automaton Parser::parseAtom(int depth) {
  static constexpr std::pair<StringLiteral, int32_t> anchors[] = {
      {"^", RegexAtStart}, {"\\A", RegexAtStart},  {"$", RegexAtEnd},
      {"\\z", RegexAtEnd}, {"\\b", RegexAtBorder}, {"\\B", RegexAtNoBorder}};
  for (auto [spelling, kind] : anchors)
    if (rest.consume_front(spelling))
      return {{kind}};
  if (parseCount())
    reject("repeats nothing");
  if (rest.consume_front("("))
    return parseGroup(depth);
  if (rest.consume_front("["))
    return matchAny(parseBrackets());
  if (rest.consume_front("."))
    return matchAny(makeSet("\n\n", /*isNegated=*/true));
  if (std::optional<CharacterSet> named = parseNamedSet())
    return matchAny(*named);
  int32_t code = parseCharacter();
  return matchAny({{code, code}});
}

std::optional<std::pair<int, int>> Parser::parseCount() {
  if (rest.consume_front("*"))
    return {{0, -1}};
  if (rest.consume_front("+"))
    return {{1, -1}};
  if (rest.consume_front("?"))
    return {{0, 1}};
  // A brace that starts no count stands for itself.
  StringRef text = rest;
  uint64_t least = 0;
  if (!text.consume_front("{") || text.consumeInteger(10, least))
    return std::nullopt;
  uint64_t most = least;
  bool isOpen = text.consume_front(",") && text.consumeInteger(10, most);
  if (!text.consume_front("}"))
    return std::nullopt;
  if (most < least || most > mostRepeats)
    reject("has a count that falls, or is above " + Twine(mostRepeats));
  rest = text;
  return {{static_cast<int>(least), isOpen ? -1 : static_cast<int>(most)}};
}

Automaton Parser::parseRepetition(int depth) {
  Automaton atom = parseAtom(depth), steps;
  std::optional<std::pair<int, int>> count = parseCount();
  if (!count)
    return atom;
  // The longest match wins, so it is all one whether a repetition is lazy.
  rest.consume_front("?");
  auto [least, most] = *count;
  for (int i = 0; i < least; ++i)
    append(steps, atom);
  for (int i = least; i < (most < 0 ? least + 1 : most); ++i) {
    steps.push_back({RegexFork, 1, lengthOf(atom) + (most < 0 ? 2 : 1)});
    append(steps, atom);
  }
  if (most < 0)
    steps.push_back({RegexFork, -lengthOf(atom), 1});
  return steps;
}

Automaton Parser::parseAlternatives(int depth) {
  Automaton steps;
  SmallVector<int32_t> exits;
  for (bool isLast = false; !isLast;) {
    Automaton branch;
    while (!rest.empty() && rest.front() != '|' && rest.front() != ')')
      append(branch, parseRepetition(depth));
    isLast = !rest.consume_front("|");
    if (!isLast)
      steps.push_back({RegexFork, 1, lengthOf(branch) + 2});
    append(steps, branch);
    if (!isLast) {
      exits.push_back(lengthOf(steps));
      steps.emplace_back();
    }
  }
  for (int32_t exit : exits)
    steps[exit] = {RegexFork, lengthOf(steps) - exit, lengthOf(steps) - exit};
  return steps;
}

Automaton Parser::parse() {
  Automaton steps = parseAlternatives(0);
  if (!rest.empty())
    reject("has a ) too many");
  steps.push_back({RegexMatch});
  return steps;
}

Automaton compileRegex(StringRef pattern) { return Parser(pattern).parse(); }

} // namespace lapidary
