#include "codegen/Statements.h"
#include "codegen_cuda/Schedules.h"

namespace lapidary::cuda {

void scheduleTasks(Emitter &e) {
  // Tasks are long and few, so small blocks reach more multiprocessors.
  constexpr int64_t threads = 2 * warpSize;
  ArrayRef<Expr> tasks = e.kernel.getExtents();
  Expr count = product(tasks);
  Expr block = e.launch(ceilDiv(count, threads), threads)[0];
  Expr task = block * threads + e.thread;
  e.when(count - 1 - task, [&] {
    emitTask(e, {e.split(e.bind(e.evaluate(task), count), tasks)});
  });
}

void scheduleElements(Emitter &e, Value stored) {
  Axis all = Axis::of(e.kernel);
  int64_t limit = e.getLaneLimit(e.kernel);
  // One long row is worth a tail. With several, they would start out of line.
  int64_t lanes = all.loops.size() == 1 && !isAtMost(all.size(), usualThreads)
                      ? limit
                      : all.getLanes(limit);
  Expr vectors = all.countVectors(lanes);
  bool hasTail = lanes != all.getLanes(limit);
  Expr task = e.launch(ceilDiv(hasTail ? vectors + 1 : vectors, usualThreads),
                       usualThreads)[0] *
                  usualThreads +
              e.thread;

  auto finish = [&](Point point) {
    if (stored)
      point.values[stored] = e.reload(point);
    e.store(point);
  };
  e.when(vectors - 1 - task, [&] {
    finish(all.place(e, {}, e.bind(e.evaluate(task), vectors), lanes));
  });
  // The tail goes to the thread after that of the last whole vector.
  if (hasTail)
    e.when({task - vectors, vectors - task}, [&] {
      e.loop(vectors * lanes, all.size(), all.size(),
             [&](const Expr &i) { finish(all.place(e, {}, i)); });
    });
}

} // namespace lapidary::cuda
