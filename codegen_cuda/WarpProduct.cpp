#include "codegen_cuda/WarpProduct.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace lapidary::cuda {

using Values = WarpProduct::Values;

constexpr int64_t square = 8;

bool WarpProduct::suits(Emitter &e, exec::StageOp stage, const TileShape &lhs,
                        const TileShape &rhs) {
  target::DotAttr row = e.gpu.variant.findDot(stage.getDot().value_or(""));
  int64_t rows = stage.getTile()[1], columns = stage.getTile()[2];
  if (!row || rows % fragmentSide != 0 || columns % fragmentSide != 0)
    return false;
  // One step loads 32 bytes of depth for the tensor cores, or four elements.
  int64_t step =
      row.isPlain() ? 4 : 2 * vectorBytes / getStorageSize(lhs.element);
  return (row.isPlain() ||
          (row.getLhs() == lhs.element && row.getRhs() == rhs.element)) &&
         stage.getBlock()[1] == lhs.rows && stage.getBlock()[2] == rhs.rows &&
         lhs.rows % rows == 0 && rhs.rows % columns == 0 &&
         lhs.depth % step == 0 &&
         lhs.rows / rows * (rhs.rows / columns) * warpSize == e.threads;
}

bool WarpProduct::suitsFinish(exec::StageOp finish, exec::StageOp stage,
                              Type type, const Axis &columns) {
  if (!finish.hasLoops(stage.getLoops().drop_back()) ||
      finish.getBlock() != stage.getBlock().drop_back())
    return false;
  exec::ScratchOp sums = finish.findScratch("sums");
  int64_t lanes = finish.getTile().back(),
          width = finish.getBlock()[2].getOffset();
  if (!sums || sums.getType().getRank() != 2)
    return false;
  int64_t pitch = sums.getType().getDimSize(1);
  return sums.getType() ==
             MemRefType::get({finish.getBlock()[1].getOffset(), pitch}, type) &&
         pitch >= width && width % lanes == 0 &&
         columns.getLanes(lanes) == lanes;
}

WarpProduct::WarpProduct(Emitter &e, exec::StageOp stage, Type type)
    : e(e), type(type), instruction(e.gpu.variant.findDot(*stage.getDot())),
      tileRows(stage.getBlock()[1].getOffset()),
      tileColumns(stage.getBlock()[2].getOffset()),
      tileDepth(stage.getTile()[3]) {
  int64_t rows = stage.getTile()[1], columns = stage.getTile()[2];
  height = rows / square;
  width = 2 * (columns / square);
  Index seat =
      e.split(e.thread, {tileRows / rows, tileColumns / columns, square, 4});
  top = seat[0] * rows;
  left = seat[1] * columns;
  group = seat[2];
  pair = seat[3];
  lane = group * 4 + pair;
}

Values WarpProduct::getZeros() {
  return Values(height * width, Scalar::integer(e, type, 0));
}

Expr WarpProduct::getRow(int64_t i) const { return top + i * square + group; }

Expr WarpProduct::getColumn(int64_t j) const {
  return left + j / 2 * square + pair * 2 + j % 2;
}

Values WarpProduct::multiply(const Tile &lhs, const Tile &rhs,
                             ValueRange sums) {
  return instruction.isPlain() ? multiplyScalars(lhs, rhs, sums)
                               : multiplyFragments(lhs, rhs, sums);
}

Values WarpProduct::multiplyScalars(const Tile &lhs, const Tile &rhs,
                                    ValueRange sums) {
  constexpr int64_t steps = 4;
  auto load = [&](const Tile &tile, const Expr &row, const Expr &k) {
    Value stored =
        tile.isDenseInDepth
            ? e.read(tile.array, tile.locate(row, k), steps)
            : e.forEachLane({.lanes = steps}, [&](int64_t step) {
                return e.read(tile.array, tile.locate(row, k + step));
              });
    Scalar values = e.codec.decode({e, stored}, tile.element);
    return llvm::map_to_vector(llvm::seq(steps), [&](int64_t step) {
      return Scalar(e, e.getLane(values, step));
    });
  };
  return e.loop(
      lhs.depth / steps, sums, [&](const Expr &k, ValueRange carried) {
        Values next = carried;
        auto columns = llvm::map_to_vector(llvm::seq(width), [&](int64_t j) {
          return load(rhs, getColumn(j), k * steps);
        });
        for (int64_t i : llvm::seq(height)) {
          auto row = load(lhs, getRow(i), k * steps);
          for (int64_t step : llvm::seq(steps))
            for (int64_t j : llvm::seq(width))
              next[i * width + j] =
                  mulAdd(row[step], columns[j][step], {e, next[i * width + j]});
        }
        return next;
      });
}

Values WarpProduct::loadFragment(const Tile &tile, const Expr &row, int64_t k) {
  constexpr int64_t quarters = 4;
  Type word = e.getI32Type();
  if (tile.element.isF32())
    return llvm::map_to_vector(llvm::seq(quarters), [&](int64_t q) -> Value {
      Value value = e.read(tile.array, tile.locate(row + q % 2 * square + group,
                                                   k + q / 2 * 4 + pair));
      return NVVM::ConvertFloatToTF32Op::create(e, word, value,
                                                NVVM::FPRoundingMode::RNA);
    });

  // Each lane names one of the eight lines of one of the quarters.
  Index seat = delinearize(lane, {2, 2, square}, e.getExtents());
  Expr i = row + seat[1] * square, depth = k + seat[0] * square;
  (tile.isDenseInDepth ? i : depth) += seat[2];
  Value fragment = NVVM::LdMatrixOp::create(
      e,
      LLVM::LLVMStructType::getLiteral(e.getContext(),
                                       {word, word, word, word}),
      e.advance(tile.array.base, tile.array.type, tile.locate(i, depth)),
      quarters,
      tile.isDenseInDepth ? NVVM::MMALayout::row : NVVM::MMALayout::col);
  return llvm::map_to_vector(llvm::seq(quarters), [&](int64_t q) -> Value {
    Value bits = LLVM::ExtractValueOp::create(e, fragment, q);
    if (!tile.element.isF16())
      return bits;
    return LLVM::BitcastOp::create(e, VectorType::get(2, tile.element), bits);
  });
}

void WarpProduct::addProduct(Type element, ValueRange lhs, ValueRange rhs,
                             Values &sums, int64_t i, int64_t j) {
  using enum NVVM::MMATypes;
  NVVM::MMATypes kind = element.isF16() ? f16 : bf16;
  if (element.isF32())
    kind = tf32;
  int64_t first = i * width + j;
  std::array places = {first, first + 1, first + width, first + width + 1};
  Value result = NVVM::MmaOp::create(
      e,
      LLVM::LLVMStructType::getLiteral(e.getContext(),
                                       {type, type, type, type}),
      lhs, rhs,
      llvm::map_to_vector(places, [&](int64_t place) { return sums[place]; }),
      {instruction.getRows(), instruction.getColumns(), instruction.getDepth()},
      std::nullopt, std::nullopt, std::array{kind, kind},
      std::array{NVVM::MMALayout::row, NVVM::MMALayout::col});
  for (auto [q, place] : llvm::enumerate(places))
    sums[place] =
        LLVM::ExtractValueOp::create(e, result, static_cast<int64_t>(q));
}

Values WarpProduct::multiplyFragments(const Tile &lhs, const Tile &rhs,
                                      ValueRange sums) {
  Values next = sums;
  Type element = lhs.element;
  int64_t fragmentDepth = 2 * vectorBytes / getStorageSize(element);
  for (int64_t k = 0; k < lhs.depth; k += fragmentDepth) {
    auto columns = llvm::map_to_vector(llvm::seq(width / 4), [&](int64_t j) {
      return loadFragment(rhs, left + j * fragmentSide, k);
    });
    for (int64_t i = 0; i < height; i += 2) {
      Values a = loadFragment(lhs, top + i * square, k);
      for (int64_t j = 0; j < width; j += 2) {
        // A fragment of `rhs` serves two `mma`s, with its top and its bottom.
        ArrayRef<Value> b = ArrayRef(columns[j / 4]).drop_front(j / 2 % 2);
        if (instruction.getDepth() == fragmentDepth) {
          addProduct(element, a, {b[0], b[2]}, next, i, j);
        } else {
          addProduct(element, {a[0], a[1]}, b[0], next, i, j);
          addProduct(element, {a[2], a[3]}, b[2], next, i, j);
        }
      }
    }
  }
  return next;
}

void WarpProduct::store(exec::StageOp finish, ValueRange sums,
                        nn::ReduceOp reduce, const Point &base,
                        const Axis &rows, const Expr &firstRow,
                        const Axis &columns, const Expr &firstColumn) {
  exec::ScratchOp scratch = finish.findScratch("sums");
  int64_t pitch = scratch.getType().getDimSize(1);
  // A copy that nothing has needed may still be on its way.
  e.awaitCopies(0);
  e.releaseShared();
  Array results = e.allocateShared(scratch);
  for (int64_t i : llvm::seq(height))
    for (int64_t j = 0; j < width; j += 2)
      e.write(results, getRow(i) * pitch + getColumn(j),
              e.forEachLane({.lanes = 2}, [&](int64_t next) {
                return sums[i * width + j + next];
              }));
  e.barrier();

  int64_t lanes = finish.getTile().back();
  int64_t vectors = tileColumns / lanes;
  e.loop(ceilDiv(tileRows * vectors, e.threads), [&](const Expr &round) {
    Index cell = delinearize(round * e.threads + e.thread, {tileRows, vectors},
                             e.getExtents());
    Expr row = firstRow + cell[0],
         column = floorDiv(firstColumn, lanes) + cell[1];
    e.when({tileRows - 1 - cell[0], rows.size() - 1 - row,
            columns.countVectors(lanes) - 1 - column},
           [&] {
             Point point =
                 columns.place(e, rows.place(e, base, row), column, lanes);
             point.values[reduce] =
                 e.read(results, cell[0] * pitch + cell[1] * lanes, lanes);
             e.store(point);
           });
  });
}

} // namespace lapidary::cuda
