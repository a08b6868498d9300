// Splits PTX text into words, strings and punctuation.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_LEXER_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_LEXER_H

#include <cstdint>
#include <string_view>

namespace standin::ptx {

/// Throws a `SyntaxError` about the first line of `text`.
[[noreturn]] void reject(std::string_view problem, std::string_view text);

/// Reads a decimal, octal, hexadecimal or binary literal.
uint64_t parseInteger(std::string_view word);

/// A word takes in its dots, so `ld.global.b32` and `%tid.x` are one token
/// each. Tokens point into the text, and the one past its end is empty.
class Lexer {
public:
  explicit Lexer(std::string_view text) : rest(text) { take(); }

  std::string_view peek() const { return token; }
  std::string_view take();
  std::string_view takeWord();
  int64_t takeInteger();
  /// Takes a `{`, its `}` and all between them.
  std::string_view takeBraced();

  bool accept(std::string_view expected) {
    if (token != expected)
      return false;
    take();
    return true;
  }
  void expect(std::string_view expected);
  [[noreturn]] void fail(std::string_view problem) const;

private:
  void skipBlanks();

  std::string_view token, rest;
};

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_LEXER_H
