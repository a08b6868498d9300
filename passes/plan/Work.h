#ifndef LAPIDARY_PASSES_PLAN_WORK_H
#define LAPIDARY_PASSES_PLAN_WORK_H

#include "dialects/nn/Formula.h"

#include "llvm/ADT/MapVector.h"

namespace lapidary {

/// What a map or a routine is sure to do. So a reduction that runs only on
/// demand does not count, and a loop whose length the data decides counts once.
struct Work {
  /// A product has two for each of its terms, whatever its factors are made of,
  /// and none for its epilogue. Any other kernel has one for each operation
  /// that is no conversion, and two for a multiply-add.
  Expr flops;
  /// For each source, in the order of the loads: the bytes that are read, each
  /// counted once.
  llvm::MapVector<Value, Expr> reads;
  /// Those, and the bytes that are written.
  Expr bytes;
  /// Where the most of it comes from.
  Location chief;
};

Work countWork(Operation *op);

/// A guess at all the operations of a map or a routine, to judge its time by.
Expr guessEffort(Operation *op);

} // namespace lapidary

#endif // LAPIDARY_PASSES_PLAN_WORK_H
