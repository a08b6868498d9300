#include "passes/legalize/core/Scope.h"

namespace lapidary {

void Scope::absorb(Scope &inner) {
  block->getOperations().splice(block->end(), inner.block->getOperations());
  for (auto &[value, datum] : inner.values)
    values[value] = std::move(datum);
  for (auto [symbol, value] : inner.flagValues)
    flagValues[symbol] = value;
  symbols.insert_range(inner.symbols);
  reads.insert_range(inner.reads);
  required.merge(inner.required);
  names.merge(inner.names);
  flags.merge(inner.flags);
}

void Scope::drop() {
  if (block)
    block->dropAllReferences();
}

Scope *Scope::findScope(function_ref<bool(const Scope &)> test) {
  Scope *scope = this;
  while (scope && !test(*scope))
    scope = scope->parent;
  return scope;
}

Datum *Scope::find(Value value) {
  Scope *home = findScope([&](auto &s) { return s.values.contains(value); });
  return home ? &home->values[value] : nullptr;
}

bool Scope::sees(const Expr &expr) {
  return !expr.contains([&](const Atom &atom) {
    return atom.isSymbol() &&
           !findScope([&](auto &s) { return s.symbols.contains(atom.id); });
  });
}

bool Scope::hasRequired(const Expr &expr) {
  return findScope([&](auto &s) { return s.required.contains(expr); }) !=
         nullptr;
}

std::optional<Expr> Scope::findName(const Expr &expr) {
  Scope *home = findScope([&](auto &s) { return s.names.contains(expr); });
  return home ? std::optional(home->names[expr]) : std::nullopt;
}

Expr Scope::resolve(const Expr &expr) {
  return expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
    if (!atom.isSymbol())
      return std::nullopt;
    Scope *home = findScope([&](const Scope &s) {
      return s.flagValues.lookup(atom.id).has_value();
    });
    if (!home)
      return std::nullopt;
    return *home->flagValues[atom.id] ? 1 : 0;
  });
}

bool Scope::isFlag(const Atom &atom) {
  return atom.isSymbol() && findScope([&](const Scope &s) {
                              return s.flagValues.contains(atom.id);
                            }) != nullptr;
}

std::optional<Expr> Scope::findFlag(const Expr &expr) {
  std::optional<Expr> flag;
  expr.contains([&](const Atom &atom) {
    if (isFlag(atom))
      flag = min(Expr(atom), 1);
    return flag.has_value();
  });
  return flag;
}

/// `expr` with `value` in place of the symbol of `flag`.
static Expr withFlag(const Expr &expr, const Expr &flag, int64_t value) {
  return expr.substitute([&](const Atom &atom) -> std::optional<Expr> {
    if (Expr(atom) != flag.getAtom()->lhs)
      return std::nullopt;
    return value;
  });
}

std::optional<Expr> Scope::findAsFlag(const Expr &condition) {
  Expr resolved = resolve(condition);
  if (resolved.getConstant())
    return resolved;
  if (std::optional<Expr> flag = findFlag(resolved)) {
    Expr yes = withFlag(resolved, *flag, 1), no = withFlag(resolved, *flag, 0);
    if (yes.getConstant() && no.getConstant())
      return select(*flag, yes, no);
  }
  for (Scope *scope = this; scope; scope = scope->parent) {
    if (auto same = scope->flags.find(resolved); same != scope->flags.end())
      return resolve(same->second);
    if (auto opposite = scope->flags.find(1 - resolved);
        opposite != scope->flags.end())
      return 1 - resolve(opposite->second);
  }
  return std::nullopt;
}

Expr Scope::defineFlag(Node &n, const Expr &condition) {
  Expr symbol = n.define(n.addSize(), condition);
  flagValues[symbol.getAtom()->id] = std::nullopt;
  return flags[condition] = min(symbol, 1);
}

void Scope::assume(const Expr &flag, bool holds) {
  Expr own = *findFlag(flag);
  flagValues[own.getAtom()->lhs.getAtom()->id] = holds == (own == flag);
}

} // namespace lapidary
