#include "codegen_cuda/Schedules.h"

#include "codegen_cuda/LibraryProduct.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cuda {

using exec::StageKind;
using exec::StageOp;

/// A routine: a thread for each task.
static int64_t scheduleTasks(ImplicitLocOpBuilder &b, exec::KernelOp kernel) {
  // Tasks are long and few, so small blocks reach more multiprocessors.
  constexpr int64_t threads = 2 * warpSize;
  exec::Tiling tiling;
  tiling.add(product(kernel.getExtents()), threads, 1);
  StageOp::create(b, StageKind::Statements, tiling, 1);
  return threads;
}

/// Any kernel: a thread for each vector of results.
static int64_t scheduleElements(ImplicitLocOpBuilder &b,
                                exec::KernelOp kernel) {
  Axis all = Axis::of(kernel);
  int64_t limit = getLaneLimit(kernel);
  // One long row is worth a tail. With several, they would start out of line.
  int64_t lanes = all.loops.size() == 1 && !isAtMost(all.size(), usualThreads)
                      ? limit
                      : all.getLanes(limit);
  exec::Tiling tiling;
  tiling.add(all.size(), usualThreads * lanes, lanes);
  StageOp::create(b, StageKind::Elements, tiling, lanes);
  return usualThreads;
}

/// What is read across the rows goes through a square in shared memory.
static int64_t scheduleTranspose(ImplicitLocOpBuilder &b,
                                 const TransposeForm &form) {
  // With one more, the elements of a column lie in different banks.
  auto squares = llvm::map_to_vector(form.loads, [&](nn::LoadOp load) -> Value {
    Type type = getMemoryType(nn::getElementType(load.getSource()));
    return exec::ScratchOp::create(
        b, MemRefType::get({warpSize, warpSize + 1}, type), "square");
  });
  StageOp::create(b, StageKind::Transpose,
                  {form.getLoops(), {1, warpSize, warpSize}, {1, 1, 1}}, 1,
                  squares);
  return usualThreads;
}

/// cuBLASLt leaves its product in the result, which is then finished in place.
static int64_t scheduleLibrary(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                               const LibraryProduct &product) {
  exec::Tiling tiling;
  tiling.addInner(
      {product.batches, product.rows, product.columns, product.depth});
  StageOp::create(b, StageKind::Library, tiling, 1);
  return product.unfinished ? scheduleElements(b, kernel) : 1;
}

void chooseSchedules(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                     const Gpu &gpu) {
  auto add = [&](function_ref<int64_t()> addStages) {
    int64_t threads = 0;
    exec::ScheduleOp schedule = exec::buildSchedule(
        b, kernel, gpu.variant.getName(), {}, [&] { threads = addStages(); });
    schedule.setThreads(threads);
  };
  // With fewer rows or columns, no tile gains from sharing its loads.
  constexpr int64_t shortestSide = 8;
  bool isBase = !gpu.variant.getExtends();
  if (auto attention = AttentionForm::match(kernel)) {
    add([&] { return scheduleAttention(b, kernel, *attention, gpu); });
  } else if (auto form = ProductForm::match(kernel);
             form && !isAtMost(form->lhs.rows.size(), shortestSide - 1) &&
             !isAtMost(form->rhs.rows.size(), shortestSide - 1)) {
    add([&] { return scheduleProduct(b, kernel, *form, gpu); });
  } else if (isBase) {
    add([&] {
      if (kernel.isRoutine())
        return scheduleTasks(b, kernel);
      if (!kernel.getOps<nn::ReduceOp>().empty())
        return scheduleTeams(b, kernel, gpu);
      std::optional<TransposeForm> transpose = TransposeForm::match(kernel);
      return transpose ? scheduleTranspose(b, *transpose)
                       : scheduleElements(b, kernel);
    });
  }

  StringRef use = gpu.machine.getLibrary();
  if (auto product = LibraryProduct::match(kernel);
      isBase && product &&
      (use == "required" || (use == "auto" && product->isWorthwhile())))
    add([&] { return scheduleLibrary(b, kernel, *product); });
}

} // namespace lapidary::cuda
