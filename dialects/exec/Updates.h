// How a program has an output take the place of an input.

#ifndef LAPIDARY_DIALECTS_EXEC_UPDATES_H
#define LAPIDARY_DIALECTS_EXEC_UPDATES_H

#include "llvm/ADT/StringRef.h"

namespace lapidary::exec {

/// Of an `exec.output`: the number of the input in whose memory it may lie. If
/// that is a state it does, and the input may move.
constexpr llvm::StringLiteral updatesAttrName = "exec.updates";

/// Likewise: the first byte of that input that may be overwritten, and the end
/// of those. Without this, none is.
constexpr llvm::StringLiteral overwritesAttrName = "exec.overwrites";

/// Of a launch that fills such an output from its input: it is skipped in a run
/// in which the two are one.
constexpr llvm::StringLiteral unlessInPlaceAttrName = "exec.unless_in_place";

} // namespace lapidary::exec

#endif // LAPIDARY_DIALECTS_EXEC_UPDATES_H
