#include "codegen/cpu/UnitProduct.h"

#include "codegen/cpu/Loops.h"
#include "codegen/cpu/MatrixUnit.h"
#include "codegen/cpu/Pairs.h"
#include "dialects/nn/Formula.h"

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

/// A tile is so many squares of sums down and across. With the squares of its
/// factors, that takes all of the unit's registers.
constexpr int64_t span = 2;
constexpr int64_t firstLhs = span * span, firstRhs = firstLhs + span;

void scheduleUnitProduct(ImplicitLocOpBuilder &b, const ProductForm &form,
                         const DotUse &use) {
  // The copy of the rows stays in the first cache, and serves so many columns.
  constexpr int64_t longestSlice = 12, widestBlock = 256;
  auto divideEvenly = [](int64_t whole, int64_t most) {
    return llvm::divideCeilSigned(whole, llvm::divideCeilSigned(whole, most));
  };
  int64_t side = use.row.getColumns();
  int64_t steps = product(use.steps).getOffset();
  int64_t slice = divideEvenly(steps, longestSlice);
  int64_t block = llvm::alignTo(
      divideEvenly(form.columns.getOffset(), widestBlock), chains * side);

  exec::Tiling tiling;
  tiling.addOuter(form.batches);
  tiling.add(product(form.rows), span * side, span * side);
  tiling.add(form.columns, block, span * side);
  tiling.add(steps, slice, 1);
  auto allocate = [&](StringRef role, int64_t width, Type type) -> Value {
    return exec::ScratchOp::create(
        b, MemRefType::get(span * side * width, type), role);
  };
  Values scratch{allocate("sums", block, form.dot.getType()),
                 allocate("rows", slice * side, b.getI32Type())};
  exec::StageOp::create(b, exec::StageKind::Product, tiling, side, scratch)
      .setDot(use.row.getName());
}

namespace {

class UnitProduct {
public:
  UnitProduct(Emitter &e, exec::StageOp stage, const ProductForm &form,
              const DotUse &use);
  /// Whether the tile is the unit's, and the scratch memory holds a block.
  bool isConsistent();
  void emit();

private:
  struct Task {
    Index batch;
    /// Its first row and how many it has, and likewise its vectors of columns.
    Expr row, rows, vector, vectors;
  };

  void emitTask(const Task &task);
  /// The kernel's indices but for the last, in a `row` of the task.
  Index locate(const Task &task, const Expr &row);
  /// The address of a `row` of the tile, in the squares at `place` of
  /// `scratch`.
  Value locateLine(Value scratch, const Expr &place, const Expr &row);
  /// Copies the steps from `begin` up to `end`. For a guarded row, it has
  /// `keepLeast` update `least`.
  Values copyRows(const Task &task, const Expr &begin, const Expr &end,
                  ValueRange least);
  /// Adds those steps to the sums of the task's vectors from `first` on.
  void multiplyTile(const Task &task, const Expr &first, const Expr &begin,
                    const Expr &end);
  void forEachColumns(const Task &task,
                      function_ref<void(const Expr &, const Columns &)> body);
  void finishRows(const Task &task);
  void sumInVectors(const Task &task);

  Emitter &e;
  exec::StageOp stage;
  const ProductForm &form;
  const DotUse &use;
  const MatrixUnit &unit;
  int64_t side, blockColumns, sliceLength;
  Expr rows, steps;
  VectorType line;
  Value sums, copiedRows;
};

} // namespace

UnitProduct::UnitProduct(Emitter &e, exec::StageOp stage,
                         const ProductForm &form, const DotUse &use)
    : e(e), stage(stage), form(form), use(use),
      unit(*e.cpu.backend.getMatrixUnit()), side(use.row.getColumns()),
      blockColumns(
          stage.getBlock().drop_back().back().getConstant().value_or(0)),
      sliceLength(stage.getBlock().back().getConstant().value_or(0)),
      rows(product(form.rows)), steps(product(use.steps)),
      line(VectorType::get(side, e.getI32Type())) {}

bool UnitProduct::isConsistent() {
  auto holds = [&](StringRef role, int64_t width) {
    exec::ScratchOp scratch = stage.findScratch(role);
    return width > 0 && scratch &&
           scratch.countBytes() >= span * side * width * 4;
  };
  size_t row = form.batches.size();
  return stage.getTile().drop_front(row) ==
             ArrayRef<int64_t>{span * side, span * side, 1} &&
         stage.getBlock()[row] == span * side &&
         blockColumns % (chains * side) == 0 && holds("sums", blockColumns) &&
         holds("rows", sliceLength * side);
}

Index UnitProduct::locate(const Task &task, const Expr &row) {
  Expr bounded = e.bind(e.evaluate(min(task.row + row, rows - 1)), rows);
  return form.merge(task.batch, e.split(bounded, form.rows));
}

Value UnitProduct::locateLine(Value scratch, const Expr &place,
                              const Expr &row) {
  return e.advance(scratch, line, place * span * side + row);
}

Values UnitProduct::copyRows(const Task &task, const Expr &begin,
                             const Expr &end, ValueRange least) {
  ArrayRef<Expr> outer = ArrayRef(use.steps).drop_back();
  const Expr &length = use.steps.back();
  // The innermost steps are neighbours, and padding together or not at all.
  auto copyRun = [&](const Index &index, const Expr &row, const Expr &run,
                     ValueRange before) {
    Index taps = e.split(run, outer);
    return e.loop(
        max(begin - run * length, 0), min(end - run * length, length), length,
        before, [&](const Expr &step, ValueRange carried) {
          Point point{join({index, Expr(0), use.locate(join({taps, step}))}),
                      side};
          Scalar words(e,
                       e.loadBytes(use.lhs, line, point, getLastLoop(e, use)));
          LLVM::StoreOp::create(
              e, words,
              locateLine(copiedRows, run * length + step - begin, row));
          if (carried.empty())
            return Values();
          return keepLeast(e, reinterpret(words, e.getI16Type()).getValue(),
                           carried);
        });
  };
  // The rows that a last tile lacks keep what was there, and nothing reads
  // their sums.
  return e.loop(task.rows, least, [&](const Expr &row, ValueRange before) {
    Index index = locate(task, row);
    return e.loop(floorDiv(begin, length), ceilDiv(end, length), product(outer),
                  before, [&](const Expr &run, ValueRange carried) {
                    return copyRun(index, row, run, carried);
                  });
  });
}

void UnitProduct::multiplyTile(const Task &task, const Expr &first,
                               const Expr &begin, const Expr &end) {
  auto forEachSquare = [&](function_ref<void(int64_t, Value)> body) {
    for (int64_t square : llvm::seq(span * span))
      body(square,
           locateLine(sums, first + square % span, square / span * side));
  };
  // A last tile may repeat the last panel.
  nn::LoadOp rhs = use.rhs;
  Expr count = ceilDiv(form.columns, side);
  auto panels = llvm::map_to_vector(llvm::seq(span), [&](int64_t across) {
    Index index = locate(task, 0);
    index.push_back(
        e.bind(e.evaluate(min(task.vector + first + across, count - 1)),
               count) *
        side);
    index.resize(nn::getLoopExtents(rhs).size());
    return e.getAddress(rhs.getSource(),
                        rhs.getIndices()[0].at(index, e.getExtents()));
  });

  e.when(-begin, [&] {
    forEachSquare([&](int64_t square, Value) { unit.clear(e, square); });
  });
  e.when(begin - 1, [&] {
    forEachSquare([&](int64_t square, Value at) { unit.load(e, square, at); });
  });
  e.loop(begin, end, steps, [&](const Expr &step) {
    for (int64_t square : llvm::seq(span * span)) {
      int64_t down = square / span, across = square % span;
      if (across == 0)
        unit.load(e, firstLhs + down,
                  locateLine(copiedRows, step - begin, down * side));
      if (down == 0)
        unit.load(e, firstRhs + across,
                  e.advance(panels[across], line, step * side));
      unit.multiply(e, use.row, square, firstLhs + down, firstRhs + across);
    }
  });
  forEachSquare([&](int64_t square, Value at) { unit.store(e, square, at); });
}

/// Calls `body` for a few of the task's vectors at a time, with the number of
/// the first.
void UnitProduct::forEachColumns(
    const Task &task, function_ref<void(const Expr &, const Columns &)> body) {
  e.loop(ceilDiv(task.vectors, chains), [&](const Expr &part) {
    forColumnTile(
        e, floorDiv(task.vector, chains) + part, chains * side,
        [&](const Columns &columns) { body(part * chains, columns); });
  });
}

void UnitProduct::finishRows(const Task &task) {
  Type type = form.dot.getType();
  e.loop(task.rows, [&](const Expr &row) {
    Point start{join({locate(task, row), Expr(0)})};
    forEachColumns(task, [&](const Expr &first, const Columns &columns) {
      Points points = coverColumns(e, start, columns, side);
      for (auto [i, point] : llvm::enumerate(points))
        point.values[form.dot] = LLVM::LoadOp::create(
            e, point.lanes == 1 ? type : VectorType::get(point.lanes, type),
            locateLine(sums, first + i, row));
      e.store(points);
    });
  });
}

/// The whole task again, by the plain row, which flushes nothing.
void UnitProduct::sumInVectors(const Task &task) {
  constexpr int64_t tileRows = 4;
  const DotUse *plain =
      llvm::find_if(form.uses, std::mem_fn(&DotUse::splitsPairs));
  forEachColumns(task, [&](const Expr &, const Columns &columns) {
    e.loop(ceilDiv(task.rows, tileRows), [&](const Expr &tile) {
      emitTile(e, stage, form.dot, tileRows,
               [&](const Expr &i) { return locate(task, tile * tileRows + i); },
               columns, {.use = plain});
    });
  });
}

void UnitProduct::emitTask(const Task &task) {
  Values least =
      e.loop(ceilDiv(steps, sliceLength),
             use.isGuarded ? startLeast(e, 2 * side) : Values(),
             [&](const Expr &slice, ValueRange before) {
               Expr begin = slice * sliceLength;
               Expr end = min(begin + sliceLength, steps, e.getExtents());
               Values after = copyRows(task, begin, end, before);
               e.loop(ceilDiv(task.vectors, span), [&](const Expr &tile) {
                 multiplyTile(task, tile * span, begin, end);
               });
               return after;
             });
  Expr isTiny = use.isGuarded ? mayFlush(e, least, getUsualExponent(e)) : 0;
  e.when(-isTiny, [&] { finishRows(task); });
  e.when(isTiny - 1, [&] { sumInVectors(task); });
}

void UnitProduct::emit() {
  sums = e.allocate(stage.findScratch("sums"));
  copiedRows = e.allocate(stage.findScratch("rows"));
  int64_t height = span * side, width = blockColumns / side;
  unit.acquire(e);
  // A block of columns stays in the cache while the rows go by.
  e.forEachTask(
      join({form.batches, ceilDiv(form.columns, blockColumns),
            ceilDiv(rows, height)}),
      [&](Index index) {
        Expr row = index.pop_back_val() * height,
             vector = index.pop_back_val() * width;
        emitTask(
            {index, row, min(rows - row, height, e.getExtents()), vector,
             min(ceilDiv(form.columns, side) - vector, width, e.getExtents())});
      });
  unit.release(e);
}

bool emitUnitProduct(Emitter &e, exec::StageOp stage, const ProductForm &form,
                     const DotUse &use) {
  if (!e.cpu.backend.getMatrixUnit() ||
      !stage.hasLoops(join({form.batches, product(form.rows), form.columns,
                            product(use.steps)})))
    return false;
  UnitProduct loops(e, stage, form, use);
  if (!loops.isConsistent())
    return false;
  loops.emit();
  return true;
}

} // namespace lapidary::cpu
