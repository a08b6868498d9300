#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_HEAP_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_HEAP_H

#include "dialects/nn/Routine.h"

namespace lapidary {

/// A binary heap of int64 items, which one task keeps in part of a result.
class Heap {
public:
  /// Whether one item belongs nearer the top than another.
  using Order = function_ref<Scalar(Scalar, Scalar)>;

  /// The items lie along the last axis of `memory`, from `start` on.
  Heap(Routine &routine, Routine::Buffer memory, Index start, Order outranks)
      : routine(routine), memory(memory), start(std::move(start)),
        outranks(outranks) {}

  Scalar top() const { return memory(start); }
  /// Stores an item with no regard to the order.
  void put(Scalar position, Scalar item) const;
  /// Makes a heap of the first `size` items, in linear time.
  void build(Scalar size) const;
  void replaceTop(Scalar item, Scalar size) const;
  /// Takes the top off a heap of `size` items, and returns it.
  Scalar pop(Scalar size) const;

private:
  Index locate(Scalar position) const;
  /// Puts `item` at `position`, or as far below it as it belongs.
  void sink(Scalar item, Scalar position, Scalar size) const;

  Routine &routine;
  Routine::Buffer memory;
  Index start;
  Order outranks;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_SORTING_HEAP_H
