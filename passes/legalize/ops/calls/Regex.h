#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_CALLS_REGEX_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_CALLS_REGEX_H

#include "runtime/ops/payloads.h"

#include "llvm/ADT/StringRef.h"

#include <vector>

namespace lapidary {

/// The steps of a nondeterministic automaton, for runtime/ops/regex.c.
using Automaton = std::vector<lapidary_regex_step>;

/// Compiles a regular expression in RE2's syntax. Throws a `Rejection` if it is
/// malformed, or has what `regexCondition` rules out.
Automaton compileRegex(llvm::StringRef pattern);

/// For the support page.
inline constexpr llvm::StringLiteral regexCondition =
    "A regular expression has RE2's syntax, without flags such as `(?i)`, "
    "Unicode classes such as `\\pL`, octal escapes, `\\C` or `\\Q`.";

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_CALLS_REGEX_H
