#include "passes/legalize/ops/sorting/Heap.h"

namespace lapidary {

Index Heap::locate(Scalar position) const {
  Index at = start;
  at.back() += routine.builder.index(position);
  return at;
}

void Heap::put(Scalar position, Scalar item) const {
  memory.set(locate(position), item);
}

void Heap::sink(Scalar item, Scalar position, Scalar size) const {
  Routine::Variable hole = routine.variable(position);
  // This drops to 0 once the item has found its place.
  Routine::Variable limit = routine.variable(size);
  auto descend = [&] {
    Scalar left = *hole * 2 + 1, right = min(left + 1, size - 1);
    Scalar leftItem = memory(locate(left)), rightItem = memory(locate(right));
    Scalar goesRight = outranks(rightItem, leftItem);
    Scalar child = select(goesRight, rightItem, leftItem);
    routine.when(
        outranks(child, item),
        [&] {
          put(*hole, child);
          hole.set(select(goesRight, right, left));
        },
        [&] { limit.set(size.like(0)); });
  };
  routine.loopWhile([&] { return *hole * 2 + 1 < *limit; }, descend);
  put(*hole, item);
}

void Heap::build(Scalar size) const {
  Scalar parents = size >> 1;
  routine.loop(routine.builder.index(parents), [&](const Expr &done) {
    Scalar position = parents - 1 - routine.builder.scalar(done);
    sink(memory(locate(position)), position, size);
  });
}

void Heap::replaceTop(Scalar item, Scalar size) const {
  sink(item, size.like(0), size);
}

Scalar Heap::pop(Scalar size) const {
  Scalar item = top();
  replaceTop(memory(locate(size - 1)), size - 1);
  return item;
}

} // namespace lapidary
