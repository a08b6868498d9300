#include "codegen/Statements.h"
#include "codegen_cuda/Loops.h"

namespace lapidary::cuda {

/// Whether `stage` gives each thread one tile of all the kernel's points.
static bool dealsAll(Emitter &e, exec::StageOp stage) {
  return stage.hasLoops(product(e.kernel.getExtents())) &&
         stage.getBlock()[0] == e.threads * stage.getTile()[0];
}

bool emitStatements(Emitter &e, exec::StageOp stage) {
  if (!dealsAll(e, stage) || stage.getTile()[0] != 1)
    return false;
  ArrayRef<Expr> tasks = e.kernel.getExtents();
  Expr count = product(tasks);
  Expr task = e.launch(ceilDiv(count, e.threads))[0] * e.threads + e.thread;
  e.when(count - 1 - task, [&] {
    emitTask(e, {e.split(e.bind(e.evaluate(task), count), tasks)});
  });
  return true;
}

bool emitElements(Emitter &e, exec::StageOp stage, Value stored) {
  if (!dealsAll(e, stage))
    return false;
  Axis all = Axis::of(e.kernel);
  int64_t lanes = stage.getTile()[0];
  bool hasTail = all.getLanes(lanes) != lanes;
  if (hasTail && all.loops.size() != 1)
    return false;
  Expr vectors = all.countVectors(lanes);
  Expr block = e.launch(ceilDiv(hasTail ? vectors + 1 : vectors, e.threads))[0];
  Expr task = block * e.threads + e.thread;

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
  return true;
}

} // namespace lapidary::cuda
