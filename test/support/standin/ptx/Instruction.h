// One instruction as it is written.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_INSTRUCTION_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_INSTRUCTION_H

#include "test/support/standin/ptx/Syntax.h"

#include <initializer_list>
#include <span>
#include <string>

namespace standin::ptx {

/// A name or a literal.
struct Term {
  bool isLiteral() const { return word[0] >= '0' && word[0] <= '9'; }

  std::string_view word;
  /// Whether `-` or `!` precedes it.
  bool isNegated = false;
  int64_t offset = 0;
};

/// Decoding takes the modifiers that it understands, so that any that is left
/// is an error.
class Instruction {
public:
  /// How the terms of an operand are written: `a`, `[a+4]`, `{a, b}`, `(a, b)`
  /// or `a|b`.
  enum Form : uint8_t { Plain, Address, Vector, Arguments, Alternatives };

  /// Replaces this with the instruction that starts with the word `mnemonic`.
  void parse(std::string_view mnemonic, Lexer &lexer);

  std::string_view getText() const { return text; }
  std::string_view getOpcode() const { return opcode; }
  [[noreturn]] void fail(std::string_view problem) const;
  void require(bool condition, std::string_view problem) const {
    if (!condition)
      fail(problem);
  }

  bool accept(std::string_view modifier);
  void expect(std::string_view modifier);
  /// Takes one of `choices` and returns its position.
  std::optional<unsigned>
  acceptOneOf(std::initializer_list<std::string_view> choices);
  unsigned expectOneOf(std::initializer_list<std::string_view> choices);
  /// Those that are left, in order and with dots between them.
  std::string takeAllModifiers();
  Space takeSpace();
  /// The first type that has not been taken.
  Type peekType() const;
  Type takeType();

  size_t getNumOperands() const { return operands.size(); }
  Form getForm(size_t operand) const;
  std::span<const Term> getTerms(size_t operand);
  const Term &getTerm(size_t operand, Form form = Plain);
  /// The value of an operand that must be an integer literal.
  uint64_t getInteger(size_t operand);

  /// Fails if a modifier or an operand was not asked for.
  void checkAllUsed() const;

private:
  struct Operand {
    Form form;
    size_t begin, end;
    bool isUsed = false;
  };

  void parseOperand(Lexer &lexer);
  void parseTerm(Lexer &lexer);

  std::string_view text, opcode;
  std::vector<std::string_view> modifiers;
  std::vector<Operand> operands;
  std::vector<Term> terms;
};

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_INSTRUCTION_H
