#include "test/support/standin/ptx/Lexer.h"

#include "test/support/standin/ptx/Module.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace standin::ptx {
namespace {

constexpr auto wordCharacters = [] {
  std::array<bool, 256> table{};
  for (char c : std::string_view("0123456789_$%."))
    table[c] = true;
  for (int letter = 0; letter < 26; ++letter)
    table['a' + letter] = table['A' + letter] = true;
  return table;
}();

bool isWordCharacter(char c) { return wordCharacters[uint8_t(c)]; }

size_t measureToken(std::string_view text) {
  if (text.empty())
    return 0;
  if (text[0] == '"') {
    size_t end = text.find('"', 1);
    if (end == std::string_view::npos)
      reject("unterminated string", text);
    return end + 1;
  }
  size_t length = 0;
  while (length < text.size()) {
    if (isWordCharacter(text[length]))
      ++length;
    else if (text.substr(length).starts_with("::"))
      length += 2;
    else
      break;
  }
  return std::max<size_t>(length, 1);
}

} // namespace

void reject(std::string_view problem, std::string_view text) {
  std::string line(text.substr(0, std::min<size_t>(text.find('\n'), 200)));
  throw SyntaxError(std::string(problem) + " at '" + line + "'");
}

uint64_t parseInteger(std::string_view word) {
  std::string_view digits = word;
  if (digits.ends_with('U'))
    digits.remove_suffix(1);
  int base = 10;
  if (digits.size() > 1 && digits[0] == '0') {
    char mark = digits[1] | ('a' - 'A');
    base = mark == 'x' ? 16 : mark == 'b' ? 2 : 8;
    digits.remove_prefix(base == 8 ? 1 : 2);
  }
  uint64_t value = 0;
  auto [end, error] =
      std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end())
    reject("expected an integer", word);
  return value;
}

void Lexer::skipBlanks() {
  while (!rest.empty()) {
    if (uint8_t(rest[0]) <= ' ') {
      rest.remove_prefix(1);
    } else if (rest.starts_with("//")) {
      rest.remove_prefix(std::min(rest.find('\n'), rest.size()));
    } else if (rest.starts_with("/*")) {
      size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos)
        reject("unterminated comment", rest);
      rest.remove_prefix(end + 2);
    } else {
      return;
    }
  }
}

std::string_view Lexer::take() {
  std::string_view taken = token;
  skipBlanks();
  token = rest.substr(0, measureToken(rest));
  rest.remove_prefix(token.size());
  return taken;
}

std::string_view Lexer::takeWord() {
  if (token.empty() || !isWordCharacter(token[0]))
    fail("expected a name or a number");
  return take();
}

int64_t Lexer::takeInteger() {
  bool negative = accept("-");
  uint64_t magnitude = parseInteger(takeWord());
  return negative ? -magnitude : magnitude;
}

std::string_view Lexer::takeBraced() {
  const char *begin = token.data();
  expect("{");
  for (int depth = 1; (depth += (token == "{") - (token == "}")) > 0; take()) {
    if (token.empty())
      fail("expected '}'");
    // Tokenizing a body only to pass over it would double the time of parsing.
    auto *next = std::ranges::find_if(rest, [](char c) {
      return c == '{' || c == '}' || c == '/' || c == '"';
    });
    rest.remove_prefix(next - rest.begin());
  }
  return {begin, take().end()};
}

void Lexer::expect(std::string_view expected) {
  if (!accept(expected))
    fail("expected '" + std::string(expected) + "'");
}

void Lexer::fail(std::string_view problem) const {
  reject(problem, {token.begin(), rest.end()});
}

} // namespace standin::ptx
