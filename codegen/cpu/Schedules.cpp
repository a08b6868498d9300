#include "codegen/cpu/Schedules.h"

#include "codegen/FormulaEmitter.h"
#include "codegen/cpu/AttentionForm.h"
#include "codegen/cpu/ByteWindow.h"
#include "codegen/cpu/Lockstep.h"
#include "codegen/cpu/RepeatedTerm.h"
#include "codegen/cpu/Transposes.h"
#include "dialects/nn/Formula.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <numeric>

namespace lapidary::cpu {

using exec::StageKind;
using exec::StageOp;

/// In vectors of tasks where it can be, and else one at a time.
static void scheduleRoutine(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                            const Cpu &cpu) {
  constexpr int64_t vectorsPerTask = 16;
  exec::Tiling tiling;
  tiling.addOuter(kernel.getExtents());
  int64_t lanes = 1;
  if (runsInLockstep(kernel)) {
    // A loop goes from row to row, so each step should take some cache lines.
    bool loops = !nn::collect<scf::ForOp>(kernel).empty();
    lanes = cpu.getLanes(b.getF32Type());
    tiling.tile.back() = loops ? chains * lanes : lanes;
    tiling.block.back() = loops ? chains * lanes : vectorsPerTask * lanes;
  }
  StageOp::create(b, StageKind::Statements, tiling, lanes);
}

/// Whether an aligned vector along `column` takes its elements of `load` from
/// one vector in memory, as the channels of narrow groups do.
static bool readsWithinVector(nn::LoadOp load, unsigned column, int64_t lanes) {
  auto locate = [&](int64_t lane) {
    Index index = loopIndices(nn::getLoopExtents(load).size());
    index[column] = index[column] * lanes + lane;
    return load.getIndices()[0].at(index);
  };
  return llvm::all_of(llvm::seq(lanes), [&](int64_t lane) {
    std::optional<int64_t> place = (locate(lane) - locate(0)).getConstant();
    return place && *place >= 0 && *place < lanes;
  });
}

/// The reduction of a kernel whose rows are the positions of a window, or null.
static nn::ReduceOp findWindow(exec::KernelOp kernel, const Cpu &cpu) {
  auto reductions = nn::collect<nn::ReduceOp>(kernel);
  size_t rank = kernel.getExtents().size();
  if (reductions.size() != 1 || rank < 2 ||
      reductions.front().getExtents().empty())
    return {};
  nn::ReduceOp reduce = reductions.front();
  bool slides =
      llvm::any_of(nn::collect<nn::LoadOp>(reduce), [&](nn::LoadOp load) {
        const Expr &offset = load.getIndices()[0];
        std::optional<Expr> step = offset.getStride(rank - 2);
        std::optional<Expr> tap =
            offset.getStride(rank + reduce.getExtents().size() - 1);
        bool padsChannels =
            llvm::any_of(load.getGuards(), [&](const Expr &guard) {
              return guard.usesLoop(rank - 1);
            });
        return offset.usesLoop(rank - 1) && !padsChannels && step && tap &&
               step != 0 && tap != 0;
      });
  bool readsVectors =
      llvm::all_of(nn::collect<nn::LoadOp>(reduce), [&](nn::LoadOp load) {
        return readsWithinVector(load, rank - 1,
                                 cpu.getLanes(reduce.getType()));
      });
  return slides && readsVectors ? reduce : nullptr;
}

/// Depthwise convolutions and pooling. A tile is some positions by one vector
/// of channels, so it loads each input of a line of the window once.
static void scheduleWindow(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                           nn::ReduceOp reduce, const Cpu &cpu) {
  constexpr int64_t longestLine = 7, usualCount = 7, tilesPerTask = 8;
  ArrayRef<Expr> extents = kernel.getExtents();
  const Expr &positions = extents.drop_back().back();
  exec::Tiling tiling;
  tiling.addOuter(extents.drop_back(2));
  if (std::optional<int64_t> known = positions.getConstant()) {
    // The other registers are for a line of weights, and the inputs.
    int64_t most = std::max<int64_t>(cpu.variant.getRegisters() / 2 - 2, 8);
    int64_t count = llvm::divideCeil(*known, llvm::divideCeil(*known, most));
    tiling.add(positions, count, count);
  } else {
    tiling.add(positions, tilesPerTask * usualCount, usualCount);
  }
  int64_t lanes = cpu.getLanes(reduce.getType());
  tiling.add(extents.back(), extents.back(), lanes);
  tiling.addInner(reduce.getExtents());
  tiling.tile.back() = longestLine;
  auto stage = StageOp::create(b, StageKind::Window, tiling, lanes);
  if (target::DotAttr row = findWindowRow(reduce, cpu.variant))
    stage.setDot(row.getName());
  scheduleEpilogue(stage, kernel);
}

/// About how many elements make one task.
constexpr int64_t taskSize = 2048;
/// The columns of a task that transposes, whose cache lines its rows share.
constexpr int64_t transposedBlock = 32;

/// Whether a load runs along memory from row to row, and not along a row.
static bool readsAcross(exec::KernelOp kernel) {
  unsigned column = kernel.getExtents().size() - 1;
  return llvm::any_of(nn::collect<nn::LoadOp>(kernel), [&](nn::LoadOp load) {
    const Expr &offset = load.getIndices()[0];
    return offset.getStride(column - 1) == 1 && offset.usesLoop(column);
  });
}

/// Whether the lanes are better spent along a reduction than along the row.
static bool prefersLanesInside(exec::KernelOp kernel, nn::ReduceOp reduce,
                               unsigned column, int64_t lanes) {
  ArrayRef<Expr> extents = reduce.getExtents();
  return !extents.empty() && kernel.getRange(extents.back()).max >= lanes &&
         countGathers(reduce, column + extents.size()) <
             countGathers(reduce, column);
}

/// Any other kernel. A task is some rows, or a piece of a long one.
static void scheduleRows(ImplicitLocOpBuilder &b, exec::KernelOp kernel,
                         const Cpu &cpu) {
  ArrayRef<Expr> extents = kernel.getExtents();
  exec::Tiling tiling;
  tiling.addOuter(extents);
  if (extents.empty()) {
    StageOp::create(b, StageKind::Rows, tiling, 1);
    return;
  }

  unsigned column = extents.size() - 1;
  SmallVector<Value> rowValues = findRowValues(kernel);
  int64_t lanes = cpu.getLanes(b.getF32Type()), work = 1;
  bool reducesRows = false, reducesColumns = false;
  for (auto reduce : kernel.getOps<nn::ReduceOp>()) {
    if (llvm::is_contained(rowValues, reduce.getResult())) {
      reducesRows = true;
      continue;
    }
    reducesColumns = true;
    // A sum whose length only the run knows may be a task's worth.
    work += product(reduce.getExtents()).getConstant().value_or(taskSize);
    if (prefersLanesInside(kernel, reduce, column, lanes))
      lanes = 1;
  }
  // Several vectors at once hide the latency of a reduction or a long formula.
  constexpr size_t longestPlain = 24;
  // They also fill whole stores of narrow results.
  bool isLong =
      reducesColumns ||
      getStorageSize(nn::getElementType(kernel.getStore().getBuffer())) < 4 ||
      kernel.getBody()->getOperations().size() >
          rowValues.size() + longestPlain;
  int64_t width = lanes * (isLong && lanes > 1 ? chains : 1);

  Expr tiles = ceilDiv(extents.back(), width);
  int64_t budget = std::max<int64_t>(taskSize / (work * width), 1);
  bool transposes =
      !reducesColumns && !reducesRows && column > 0 && readsAcross(kernel);
  if (transposes)
    budget = llvm::divideCeil(transposedBlock, width);
  tiling.tile.back() = width;
  tiling.block.back() =
      reducesRows || isAtMost(tiles, budget) ? extents.back() : budget * width;
  if (column > 0)
    tiling.block[column - 1] =
        transposes
            ? 2 * transposedBlock
            : std::max<int64_t>(
                  budget / std::max<int64_t>(kernel.getTypical(tiles), 1), 1);

  if (std::optional<RepeatedTerm> repeated = RepeatedTerm::find(kernel)) {
    int64_t along = cpu.getLanes(repeated->reduce.getType());
    if (!isAtMost(extents.back(), along - 1))
      StageOp::create(b, StageKind::KeepTerms, tiling, along);
  }
  StageOp::create(b, StageKind::Rows, tiling, lanes);
}

void scheduleEpilogue(StageOp stage, exec::KernelOp kernel) {
  // A small result is in the first cache, since the arena is used again and
  // again.
  constexpr int64_t mostCached = 4 << 10;
  stage.setPrefetchResult(!isAtMost(product(kernel.getExtents()), mostCached));
  // A short epilogue works straight from the registers. A long one would spill
  // them anyway, so it is a loop, which keeps the code small.
  constexpr int64_t longestUnrolled = 16;
  auto takesCode = [](Operation &op) {
    return !isa<arith::CmpFOp, arith::BitcastOp>(op) &&
           (op.getNumResults() == 0 || nn::getLoopsUsed(op.getResult(0)).any());
  };
  stage.setLoopEpilogue(llvm::count_if(*kernel.getBody(), takesCode) >
                        longestUnrolled);
}

/// Whether neither its range nor its factors keep `size` from being 1.
static bool mayBeOne(exec::KernelOp kernel, const Expr &size) {
  int64_t step = 0;
  for (const Term &term : size.getTerms())
    step = std::gcd(step, term.coefficient);
  return kernel.getRange(size).contains({1, 1}) &&
         (size.getOffset() - 1) % step == 0;
}

/// Whether `schedule`, which is for one row, wants a twin that reads one panel
/// at a time. An AMD core reads a fifth faster so, and an Intel core a fifth
/// slower. Only blocks keep a core busy with one panel, since their sums do not
/// wait for each other.
static bool gainsFromOneStream(const ProductForm &form,
                               exec::ScheduleOp schedule, const Cpu &cpu) {
  int64_t tileColumns =
      schedule.getStages().back().getTile()[form.batches.size() + 1];
  return cpu.machine.getMixedStreams() && form.uses.front().block &&
         tileColumns > cpu.machine.getPanelWidth();
}

SmallVector<exec::ScheduleOp, 1> chooseSchedules(ImplicitLocOpBuilder &b,
                                                 exec::KernelOp kernel,
                                                 const Cpu &cpu) {
  SmallVector<exec::ScheduleOp, 1> schedules;
  auto add = [&](ArrayRef<Expr> guards, function_ref<void()> addStages) {
    schedules.push_back(exec::buildSchedule(b, kernel, cpu.variant.getName(),
                                            guards, addStages));
  };
  if (kernel.isRoutine()) {
    add({}, [&] { scheduleRoutine(b, kernel, cpu); });
  } else if (auto attention = AttentionForm::match(kernel)) {
    Expr excess = product(attention->rows) - fewRows;
    auto [least, most] = kernel.getRange(excess);
    if (most > 0)
      add(least > 0 ? Index() : Index{excess - 1},
          [&] { scheduleAttention(b, *attention, /*hasFewRows=*/false, cpu); });
    if (least <= 0)
      add(most <= 0 ? Index() : Index{-excess},
          [&] { scheduleAttention(b, *attention, /*hasFewRows=*/true, cpu); });
  } else if (auto form = ProductForm::match(kernel, cpu.variant)) {
    auto addProduct = [&](ArrayRef<Expr> guards, const Expr &rows) {
      add(guards, [&] { scheduleProduct(b, *form, rows, mostStreams, cpu); });
      if (rows != 1 || !gainsFromOneStream(*form, schedules.back(), cpu))
        return;
      schedules.back().setOneStream(false);
      add(guards, [&] { scheduleProduct(b, *form, rows, /*streams=*/1, cpu); });
      schedules.back().setOneStream(true);
    };
    // One row, as in decoding, is bound by memory, and wants a tile of its own.
    Expr rows = product(form->rows);
    bool isFixed = rows.getConstant().has_value();
    bool hasFew = !isFixed && form->uses.front().needsManyRows() &&
                  !form->uses.front().isMatrix();
    addProduct(isFixed ? Index()
                       : Index{rows - (hasFew ? fewestPackedRows : 2)},
               rows);
    if (hasFew) {
      llvm::erase_if(form->uses, std::mem_fn(&DotUse::needsManyRows));
      addProduct({rows - 2, fewestPackedRows - 1 - rows}, rows);
    }
    if (!isFixed && mayBeOne(kernel, rows))
      addProduct({rows - 1, 1 - rows}, 1);
  } else if (nn::ReduceOp window = findWindow(kernel, cpu)) {
    add({}, [&] { scheduleWindow(b, kernel, window, cpu); });
  } else {
    int64_t lanes = cpu.getLanes(b.getF32Type());
    Index otherwise;
    if (std::optional<unsigned> cross = findCrossLoop(kernel, lanes)) {
      Index guards = getTileGuards(kernel, *cross, lanes);
      add(guards, [&] { scheduleTranspose(b, kernel, *cross, lanes); });
      if (guards.empty())
        return schedules;
      otherwise = {-1 - min(guards.front(), guards.back())};
    }
    add(otherwise, [&] { scheduleRows(b, kernel, cpu); });
  }
  return schedules;
}

} // namespace lapidary::cpu
