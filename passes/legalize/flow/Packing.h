// Sequences whose length or order only the run knows. Their tensors lie one
// after another in a vector, so that tensors are all that the back ends see.

#ifndef LAPIDARY_PASSES_LEGALIZE_FLOW_PACKING_H
#define LAPIDARY_PASSES_LEGALIZE_FLOW_PACKING_H

#include "passes/legalize/core/Datum.h"

namespace lapidary {

/// The columns of a table, which has a row for each tensor of a sequence. The
/// sizes beyond a tensor's rank are 1.
constexpr int64_t offsetColumn = 0, rankColumn = 1, sizeColumn = 2;
constexpr int64_t tableWidth = sizeColumn + maxStoredRank;

/// A table in which `describe` gives each row's offset, and then its sizes.
Tensor makeTable(Node &n, const Expr &length,
                 function_ref<SmallVector<Scalar>(const Expr &row)> describe);

/// The sequence of the slices of `stack` along its first axis.
Datum packSlices(Node &n, Tensor stack, Type element);

/// The packed form of a sequence of either kind.
Datum pack(Node &n, const Datum &sequence);

/// Likewise for an `onnx` value. A list is packed once, where it is defined,
/// and so not in each step of a loop that reads it.
Datum packInput(Node &n, Value sequence);

// The rest concerns packed sequences. A position must be in range.

/// The one shape of all tensors, if that is known. Then there is no table.
std::optional<Shape> getUniformShape(const Datum &sequence);

/// The table of `sequence`, which is built if it has none.
Tensor getTable(Node &n, const Datum &sequence);

/// Replaces what is known of the shapes in `sequence` by `patterns`, which must
/// cover that.
void setPatterns(Node &n, Datum &sequence, ArrayRef<Pattern> patterns);

/// `pattern`, with the sizes that it lacks read from the row `position`.
Shape readShape(Node &n, const Datum &sequence, const Expr &position,
                const Pattern &pattern);

/// The tensor at `position`, which is unranked if the ranks may differ.
Datum getPackedElement(Node &n, const Datum &sequence, const Expr &position);

/// Inserts a tensor of either kind. At the end, that takes a loop no more than
/// the time to write it.
Datum insertPacked(Node &n, Datum sequence, const Expr &position,
                   const Datum &x);

Datum erasePacked(Node &n, Datum sequence, const Expr &position);

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_FLOW_PACKING_H
