// Attributes that change no result. They tell what an op is for.

#ifndef LAPIDARY_DIALECTS_NN_LABELS_H
#define LAPIDARY_DIALECTS_NN_LABELS_H

#include "llvm/ADT/StringRef.h"

namespace lapidary::nn {

/// Of a map, a routine or its launch: its part in a node's work, in words.
constexpr llvm::StringLiteral roleAttrName = "nn.role";

/// Of a routine of constants or its launch: its results belong in the library,
/// however much larger they are than its operands.
constexpr llvm::StringLiteral worthStoringAttrName = "nn.worth_storing";

/// Of an `nn.loop`: each step joins a band to its one value, which starts empty
/// and ends with just the shape that its only user, a reshape, gives it.
constexpr llvm::StringLiteral bandsAttrName = "nn.bands";

/// Of an `nn.if`: its sides are the fast and the general version of the model.
constexpr llvm::StringLiteral versionsAttrName = "nn.versions";

/// Of a function: expressions of sizes that are 0 in a usual run, though
/// nothing requires it.
constexpr llvm::StringLiteral usualZerosAttrName = "nn.usual_zeros";

} // namespace lapidary::nn

#endif // LAPIDARY_DIALECTS_NN_LABELS_H
