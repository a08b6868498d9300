#include "test/support/standin/ptx/Instruction.h"

#include <algorithm>
#include <string>

namespace standin::ptx {

void Instruction::parse(std::string_view mnemonic, Lexer &lexer) {
  modifiers.clear();
  operands.clear();
  terms.clear();

  opcode = mnemonic.substr(0, mnemonic.find('.'));
  for (std::string_view rest = mnemonic.substr(opcode.size()); !rest.empty();) {
    modifiers.push_back(rest.substr(1, rest.find('.', 1) - 1));
    rest.remove_prefix(modifiers.back().size() + 1);
  }
  if (lexer.peek() != ";") {
    do
      parseOperand(lexer);
    while (lexer.accept(","));
  }
  text = {mnemonic.begin(), lexer.peek().begin()};
  lexer.expect(";");
}

void Instruction::parseOperand(Lexer &lexer) {
  size_t begin = terms.size();
  Form form = lexer.accept("[")   ? Address
              : lexer.accept("{") ? Vector
              : lexer.accept("(") ? Arguments
                                  : Plain;
  if (form != Arguments || lexer.peek() != ")")
    parseTerm(lexer);
  if (form == Address) {
    lexer.expect("]");
  } else if (form != Plain) {
    while (lexer.accept(","))
      parseTerm(lexer);
    lexer.expect(form == Vector ? "}" : ")");
  } else if (lexer.accept("|")) {
    form = Alternatives;
    parseTerm(lexer);
  }
  operands.push_back({form, begin, terms.size()});
}

void Instruction::parseTerm(Lexer &lexer) {
  Term &term = terms.emplace_back();
  term.isNegated = lexer.accept("-") || lexer.accept("!");
  term.word = lexer.takeWord();
  if (lexer.accept("+"))
    term.offset = lexer.takeInteger();
}

void Instruction::fail(std::string_view problem) const {
  reject(problem, text);
}

bool Instruction::accept(std::string_view modifier) {
  auto found = std::ranges::find(modifiers, modifier);
  if (found == modifiers.end())
    return false;
  modifiers.erase(found);
  return true;
}

void Instruction::expect(std::string_view modifier) { expectOneOf({modifier}); }

std::optional<unsigned>
Instruction::acceptOneOf(std::initializer_list<std::string_view> choices) {
  for (const std::string_view &choice : choices)
    if (accept(choice))
      return &choice - choices.begin();
  return std::nullopt;
}

unsigned
Instruction::expectOneOf(std::initializer_list<std::string_view> choices) {
  if (std::optional<unsigned> position = acceptOneOf(choices))
    return *position;
  std::string problem = "expected a modifier among";
  for (std::string_view choice : choices)
    problem.append(" .").append(choice);
  fail(problem);
}

std::string Instruction::takeAllModifiers() {
  std::string joined;
  for (std::string_view modifier : modifiers)
    joined.append(joined.empty() ? "" : ".").append(modifier);
  modifiers.clear();
  return joined;
}

Space Instruction::takeSpace() {
  for (std::string_view modifier : modifiers) {
    if (std::optional<Space> space = findSpace(modifier)) {
      accept(modifier);
      return *space;
    }
  }
  return Space::Generic;
}

Type Instruction::peekType() const {
  for (std::string_view modifier : modifiers)
    if (std::optional<Type> type = Type::find(modifier))
      return *type;
  fail("expected a type");
}

Type Instruction::takeType() {
  for (std::string_view modifier : modifiers) {
    if (std::optional<Type> type = Type::find(modifier)) {
      accept(modifier);
      return *type;
    }
  }
  fail("expected a type");
}

Instruction::Form Instruction::getForm(size_t operand) const {
  require(operand < operands.size(), "too few operands");
  return operands[operand].form;
}

std::span<const Term> Instruction::getTerms(size_t operand) {
  require(operand < operands.size(), "too few operands");
  Operand &found = operands[operand];
  found.isUsed = true;
  return std::span(terms).subspan(found.begin, found.end - found.begin);
}

const Term &Instruction::getTerm(size_t operand, Form form) {
  require(getForm(operand) == form, "wrong form of operand");
  return getTerms(operand).front();
}

uint64_t Instruction::getInteger(size_t operand) {
  const Term &term = getTerm(operand);
  return parseLiteral(term.word, term.isNegated, u64) + term.offset;
}

void Instruction::checkAllUsed() const {
  if (!modifiers.empty())
    fail("unsupported modifier ." + std::string(modifiers.front()));
  require(std::ranges::all_of(operands, &Operand::isUsed), "too many operands");
}

} // namespace standin::ptx
