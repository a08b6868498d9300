#include "codegen_cuda/WarpProduct.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <numeric>

namespace lapidary::cuda {

using Values = WarpProduct::Values;

constexpr int64_t square = 8;

int64_t WarpProduct::countLayers(Emitter &e, exec::StageOp stage) {
  int64_t rows = stage.getBlock()[1].getConstant().value_or(0),
          columns = stage.getBlock()[2].getConstant().value_or(0),
          down = stage.getTile()[1], across = stage.getTile()[2];
  int64_t threads = rows / down * (columns / across) * warpSize;
  return threads > 0 && rows % down == 0 && columns % across == 0 &&
                 e.threads % threads == 0
             ? e.threads / threads
             : 0;
}

bool WarpProduct::suits(Emitter &e, exec::StageOp stage, const TileShape &lhs,
                        const TileShape &rhs) {
  target::DotAttr row = e.gpu.variant.findDot(stage.getDot().value_or(""));
  int64_t rows = stage.getTile()[1], columns = stage.getTile()[2],
          depth = stage.getTile()[3], layers = countLayers(e, stage);
  if (!row || rows % fragmentSide != 0 || columns % fragmentSide != 0 ||
      stage.getBlock()[1] != lhs.rows || stage.getBlock()[2] != rhs.rows ||
      depth * layers != lhs.depth)
    return false;
  if (row.isPlain())
    return depth % scalarSteps == 0;
  int64_t bytes = getStorageSize(lhs.element);
  if (!takes(row, lhs.element, rhs.element) ||
      depth * bytes % fragmentBytes != 0)
    return false;
  constexpr int64_t widestForGroups = 256;
  return !isForGroups(row) ||
         (lhs.isDenseInDepth && rhs.isDenseInDepth &&
          depth * bytes == bankBytes && layers == 1 && rows == fragmentSide &&
          lhs.rows % row.getRows() == 0 && columns == rhs.rows &&
          columns <= widestForGroups);
}

WarpProduct::WarpProduct(Emitter &e, exec::StageOp stage, Type type,
                         bool isAllPlain)
    : rowBits{1, isAllPlain ? 4 : 2}, e(e), type(type),
      instruction(e.gpu.variant.findDot(*stage.getDot())),
      tileDepth(stage.getTile()[3]) {
  int64_t rows = stage.getTile()[1], columns = stage.getTile()[2];
  height = rows / square;
  width = 2 * (columns / square);
  Index seat = e.split(e.thread, {stage.getBlock()[1].getOffset() / rows,
                                  stage.getBlock()[2].getOffset() / columns,
                                  countLayers(e, stage), 4, 2, 2, 2});
  top = seat[0] * rows;
  left = seat[1] * columns;
  layer = seat[2];
  if (isAllPlain)
    std::swap(seat[4], seat[5]);
  group = e.bind(e.evaluate(seat[3] * 2 + seat[4]), square);
  pair = e.bind(e.evaluate(seat[5] * 2 + seat[6]), 4);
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
  if (instruction.isPlain())
    return multiplyScalars(lhs, rhs, sums);
  return isForGroups(instruction) ? multiplyInGroups(lhs, rhs, sums)
                                  : multiplyFragments(lhs, rhs, sums);
}

Values WarpProduct::await(ValueRange sums, int64_t pending) {
  if (!isForGroups(instruction))
    return sums;
  return e.emitAssembly("wgmma.wait_group.sync.aligned " + Twine(pending) + ";",
                        sums);
}

Values WarpProduct::multiplyInGroups(const Tile &lhs, const Tile &rhs,
                                     ValueRange sums) {
  // A descriptor counts in vectors: the address, and from bit 32 on the
  // distance between eights of lines. Bit 62 names the swizzle.
  constexpr int64_t layout = int64_t{1} << 62 | square * bankBytes / vectorBytes
                                                    << 32;
  auto describe = [&](const Tile &tile, const Expr &row) {
    Value start = e.advance(tile.array.base, tile.array.type,
                            tile.start + row * tile.depth);
    Scalar address(e, LLVM::PtrToIntOp::create(e, e.getI32Type(), start));
    // In a cluster, the higher bits name the block.
    return ((address >> 4) & 0x3fff).to(e.getI64Type()) | layout;
  };
  Expr groupTop = floorDiv(top, instruction.getRows(), e.getExtents()) *
                  instruction.getRows();
  Scalar rows = describe(lhs, groupTop), columns = describe(rhs, 0);

  std::string text;
  llvm::raw_string_ostream os(text);
  Values addresses;
  os << "wgmma.fence.sync.aligned;";
  for (int64_t k = 0; k < bankBytes; k += fragmentBytes) {
    os << "\n\twgmma.mma_async.sync.aligned.m64n" << rhs.rows << "k16.f32."
       << lhs.element << '.' << rhs.element << " {";
    // The instruction lists a square's two rows one after the other.
    llvm::interleaveComma(llvm::seq(2 * width), os, [&](int64_t place) {
      os << '$' << place / 2 % 2 * width + place / 4 * 2 + place % 2;
    });
    size_t first = sums.size() + addresses.size();
    os << "}, $" << first << ", $" << first + 1 << ", 1, 1, 1, 0, 0;";
    addresses.append({rows + k / vectorBytes, columns + k / vectorBytes});
  }
  os << "\n\twgmma.commit_group.sync.aligned;";
  return e.emitAssembly(text, sums, addresses);
}

Values WarpProduct::multiplyScalars(const Tile &lhs, const Tile &rhs,
                                    ValueRange sums) {
  constexpr int64_t steps = scalarSteps;
  auto load = [&](const Tile &tile, const Expr &row, const Expr &k) {
    Value stored =
        tile.isDenseInDepth
            ? e.read(tile.array, tile.locate(e, row, k), steps)
            : e.forEachLane({.lanes = steps}, [&](int64_t step) {
                return e.read(tile.array, tile.locate(e, row, k + step));
              });
    Scalar values = e.codec.decode({e, stored}, tile.element);
    return llvm::map_to_vector(llvm::seq(steps), [&](int64_t step) {
      return Scalar(e, e.getLane(values, step));
    });
  };
  auto addSteps = [&](const Expr &k, Values &next) {
    auto columns = llvm::map_to_vector(llvm::seq(width), [&](int64_t j) {
      return load(rhs, getColumn(j), k);
    });
    for (int64_t i : llvm::seq(height)) {
      auto row = load(lhs, getRow(i), k);
      for (int64_t step : llvm::seq(steps))
        for (int64_t j : llvm::seq(width))
          next[i * width + j] =
              mulAdd(row[step], columns[j][step], {e, next[i * width + j]});
    }
  };
  // Two rounds hide each other's loads. More would overflow the cache of
  // instructions.
  int64_t length = std::gcd(tileDepth, 2 * steps);
  return e.loop(tileDepth / length, sums,
                [&](const Expr &round, ValueRange carried) {
                  if (tileDepth > length)
                    e.keepLoop();
                  Values next = carried;
                  for (int64_t k = 0; k < length; k += steps)
                    addSteps(layer * tileDepth + round * length + k, next);
                  return next;
                });
}

Values WarpProduct::loadFragment(const Tile &tile, const Expr &row,
                                 const Expr &k, bool byRows) {
  constexpr int64_t quarters = 4;
  Type word = e.getI32Type();
  if (tile.element.isF32())
    return llvm::map_to_vector(llvm::seq(quarters), [&](int64_t q) -> Value {
      Value value =
          e.read(tile.array,
                 tile.locate(e, row + (byRows ? q / 2 : q % 2) * square + group,
                             k + (byRows ? q % 2 : q / 2) * 4 + pair));
      return NVVM::ConvertFloatToTF32Op::create(e, word, value,
                                                NVVM::FPRoundingMode::RNA);
    });

  // Each lane names one of the eight lines of one of the quarters.
  Index seat = delinearize(lane, {2, 2, square}, e.getExtents());
  Expr i = row + seat[byRows ? 0 : 1] * square,
       depth = k + seat[byRows ? 1 : 0] * square;
  (tile.isDenseInDepth ? i : depth) += seat[2];
  Value fragment = NVVM::LdMatrixOp::create(
      e,
      LLVM::LLVMStructType::getLiteral(e.getContext(),
                                       {word, word, word, word}),
      e.advance(tile.array.base, tile.array.type, tile.locate(e, i, depth)),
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
  int64_t fragmentDepth = fragmentBytes / getStorageSize(element);
  for (int64_t done = 0; done < tileDepth; done += fragmentDepth) {
    Expr k = layer * tileDepth + done;
    auto columns = llvm::map_to_vector(llvm::seq(width / 4), [&](int64_t j) {
      return loadFragment(rhs, left + j * fragmentSide, k, /*byRows=*/true);
    });
    for (int64_t i = 0; i < height; i += 2) {
      Values a = loadFragment(lhs, top + i * square, k, /*byRows=*/false);
      for (int64_t j = 0; j < width; j += 2) {
        // A fragment of `rhs` serves two `mma`s, with its top and its bottom.
        ArrayRef<Value> b = ArrayRef(columns[j / 4]).slice(j % 4, 2);
        if (instruction.getDepth() == fragmentDepth) {
          addProduct(element, a, b, next, i, j);
        } else {
          addProduct(element, {a[0], a[1]}, b[0], next, i, j);
          addProduct(element, {a[2], a[3]}, b[1], next, i, j);
        }
      }
    }
  }
  return next;
}

} // namespace lapidary::cuda
