#include "codegen/cpu/Instructions.h"
#include "codegen/LongDivision.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

namespace lapidary::cpu {

using Values = CodeBuilder::Values;

static int64_t countLanes(Value vector) {
  return cast<VectorType>(vector.getType()).getNumElements();
}

void separateLoads(Emitter &e) {
  LLVM::InlineAsmOp::create(e, TypeRange(), ValueRange(), /*asm_string=*/"",
                            /*constraints=*/"", /*has_side_effects=*/true,
                            /*is_align_stack=*/false, LLVM::TailCallKind::None,
                            LLVM::AsmDialectAttr(), ArrayAttr());
}

Scalar resize(Emitter &e, Value value, int64_t lanes) {
  if (!isa<VectorType>(value.getType()) || lanes == 1)
    return e.splat({e, e.getLane(value, 0)}, {.lanes = lanes});
  if (countLanes(value) == lanes)
    return {e, value};
  auto picked = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
    return std::min(lane, countLanes(value) - 1);
  });
  return {e, vector::ShuffleOp::create(e, value, value, picked)};
}

/// `count` of the lanes of `parts`, which lie end to end, as `locate` has them.
/// The parts are alike, and a power of two in number.
static Scalar gather(Emitter &e, Values parts, int64_t count,
                     function_ref<int64_t(int64_t)> locate) {
  while (parts.size() > 2) {
    Values joined;
    for (size_t i = 0; i < parts.size(); i += 2)
      joined.push_back(vector::ShuffleOp::create(
          e, parts[i], parts[i + 1],
          llvm::to_vector(llvm::seq(2 * countLanes(parts[i])))));
    parts = joined;
  }
  return {e, vector::ShuffleOp::create(
                 e, parts.front(), parts.back(),
                 llvm::map_to_vector(llvm::seq(count), locate))};
}

unsigned getLastLoop(Emitter &e, const DotUse &use) {
  return e.kernel.getExtents().size() + use.steps.size() - 1;
}

size_t countVectors(Emitter &e, ArrayRef<Point> points) {
  size_t column = e.kernel.getExtents().size() - 1;
  return points.size() / llvm::count_if(points, [&](const Point &point) {
           return point.index[column] == points.front().index[column];
         });
}

Values forEachStep(Emitter &e, ArrayRef<Expr> loops, const Expr &begin,
                   const Expr &count, ValueRange initial,
                   function_ref<Values(const Index &, ValueRange)> body) {
  if (loops.empty())
    return body({}, initial);
  ArrayRef<Expr> inside = loops.drop_front();
  return e.loop(begin, begin + count, loops.front(), initial,
                [&](const Expr &outer, ValueRange before) {
                  return forEachStep(
                      e, inside, 0, inside.empty() ? 1 : inside.front(), before,
                      [&](const Index &inner, ValueRange carried) {
                        return body(join({outer, inner}), carried);
                      });
                });
}

LLVM::LoadOp loadColumns(Emitter &e, const DotUse &use, Point &point) {
  Type word = e.getI32Type();
  return e
      .loadBytes(use.rhs,
                 point.lanes == 1 ? word : VectorType::get(point.lanes, word),
                 point, getLastLoop(e, use))
      .getDefiningOp<LLVM::LoadOp>();
}

Value accumulateVector(Emitter &e, const DotUse &use, Point &point,
                       Value columns, Value sum) {
  // The instructions take only whole vectors.
  auto whole = [&](Value value) {
    return resize(e, value, use.row.getColumns());
  };
  Type word = e.getI32Type();
  Value lhs = e.cpu.backend.broadcastFactor(
      {e, e.loadBytes(use.lhs, word, point, getLastLoop(e, use))},
      use.row.getColumns());
  std::array operands = {whole(sum), whole(lhs), whole(columns)};
  return resize(
      e, e.cpu.backend.emitDot(use.row, operands[0], operands[1], operands[2]),
      point.lanes);
}

/// The type of what one instruction takes of either factor.
static VectorType getOperandType(Emitter &e) {
  return VectorType::get(e.cpu.getLanes(e.getI32Type()), e.getI32Type());
}

/// The operands for the vector of columns at `point`, in one step.
static SmallVector<Scalar> interleaveStep(Emitter &e, const DotUse &use,
                                          Point point) {
  target::DotAttr row = use.row;
  int64_t lanes = e.cpu.getLanes(row.getSum()), stride = use.getStride();
  Type group =
      e.getIntegerType(row.getGroup() * row.getRhs().getIntOrFloatBitWidth());
  Values groups;
  for (int64_t done = 0; done < stride; ++done) {
    Value loaded = e.loadBytes(use.rhs, VectorType::get(point.lanes, group),
                               point, getLastLoop(e, use));
    groups.push_back(resize(e, loaded, lanes));
    point.index[getLastLoop(e, use)] += 1;
  }
  SmallVector<Scalar> operands;
  for (int64_t first = 0; first < lanes; first += row.getColumns())
    operands.push_back(reinterpret(gather(e, groups, row.getColumns() * stride,
                                          [&](int64_t i) {
                                            return i % stride * lanes + first +
                                                   i / stride;
                                          }),
                                   e.getI32Type()));
  return operands;
}

/// Flushing loses at most the least normal number from each product and sum,
/// and that times the other factor from each factor. `extremes` has the bits of
/// the columns' largest magnitude, and of their least but 0, less 1.
static Value boundFlushedSum(Emitter &e, Type element, ValueRange extremes,
                             const Expr &terms) {
  auto join = [&](vector::CombiningKind kind, Value lanes) {
    return Scalar(e, vector::ReductionOp::create(e, kind, lanes),
                  /*isUnsigned=*/true);
  };
  const llvm::fltSemantics &semantics =
      cast<FloatType>(element).getFloatSemantics();
  int64_t leastNormal =
      APFloat::getSmallestNormalized(semantics).bitcastToAPInt().getSExtValue();
  Scalar largest =
      e.codec.decode(join(vector::CombiningKind::MAXUI, extremes[0]), element);
  Scalar hasSubnormals =
      join(vector::CombiningKind::MINUI, extremes[1]) < leastNormal - 1;
  // Three such losses for each term stay below a quarter of one rounding.
  double loss = std::ldexp(terms.getOffset(),
                           APFloat::semanticsMinExponent(semantics) + 28);
  return select(hasSubnormals, largest.like(INFINITY), max(largest, 1) * loss);
}

PackedColumns packColumns(Emitter &e, const DotUse &use, ArrayRef<Point> row,
                          const Expr &begin, const Expr &count, Value scratch) {
  VectorType type = getOperandType(e);
  ArrayRef<Expr> inside = ArrayRef(use.steps).drop_front();
  int64_t across =
      std::ssize(row) * type.getNumElements() / use.row.getColumns();
  PackedColumns packed{
      e.advance(scratch, type, -begin * product(inside) * across),
      std::ssize(row)};

  Type bits = getMemoryType(use.row.getRhs());
  Values extremes;
  if (use.isGuarded)
    for (int64_t start : {0, -1})
      extremes.push_back(
          reinterpret(resize(e, Scalar::integer(e, e.getI32Type(), start),
                             type.getNumElements()),
                      bits));
  auto packStep = [&](const Index &taps, Values next) {
    Expr place = linearize(taps, use.steps) * across;
    for (Point point : row) {
      point.index.append(use.locate(taps));
      for (Scalar operand : interleaveStep(e, use, point)) {
        LLVM::StoreOp::create(e, operand,
                              e.advance(packed.origin, type, place));
        place += 1;
        if (next.empty())
          continue;
        Scalar all(e, reinterpret(operand, bits), /*isUnsigned=*/true);
        Scalar magnitude = all & llvm::maxIntN(all.getWidth());
        next = {max(magnitude, magnitude.with(next[0])),
                min(magnitude - 1, magnitude.with(next[1]))};
      }
    }
    return next;
  };
  extremes = e.loop(begin, begin + count, use.steps.front(), extremes,
                    [&](const Expr &outer, ValueRange before) {
                      return e.loop(product(inside), before,
                                    [&](const Expr &inner, ValueRange carried) {
                                      return packStep(
                                          join({outer, e.split(inner, inside)}),
                                          carried);
                                    });
                    });
  if (!extremes.empty())
    packed.doubtful = boundFlushedSum(e, use.row.getRhs(), extremes,
                                      product(use.steps) * use.row.getDepth());
  return packed;
}

MatrixTile::MatrixTile(Emitter &e, const DotUse &use,
                       const PackedColumns &columns, ArrayRef<Point> points)
    : e(e), use(use), columns(columns), points(points),
      height(use.row.getRows()), width(use.row.getColumns()),
      rows(std::ssize(points) / columns.vectors),
      down(llvm::divideCeilSigned(rows, height)),
      across(columns.vectors * e.cpu.getLanes(use.row.getSum()) / width) {}

Values MatrixTile::getZeros(Type type) const {
  return Values(down * across,
                resize(e, Scalar::constant(e, type, 0), height * width));
}

Values MatrixTile::accumulate(ArrayRef<Expr> taps, MutableArrayRef<Point> inner,
                              ValueRange sums) const {
  VectorType type = getOperandType(e);
  int64_t words = type.getNumElements();
  auto loadRows = [&](int64_t i) {
    Values runs;
    for (int64_t row : llvm::seq(i * height, (i + 1) * height))
      runs.push_back(
          e.loadBytes(use.lhs, VectorType::get(words / height, e.getI32Type()),
                      inner[std::min(row, rows - 1) * columns.vectors],
                      getLastLoop(e, use)));
    return gather(e, runs, words, std::identity());
  };
  auto loadColumns = [&](int64_t j) {
    Expr place = linearize(taps, use.steps) * across + j;
    return Scalar(e, LLVM::LoadOp::create(
                         e, type, e.advance(columns.origin, type, place)));
  };
  // The shorter side stays in registers while the other goes by.
  Values next(sums);
  bool keepsRows = down <= across;
  auto kept =
      llvm::map_to_vector(llvm::seq(std::min(down, across)), [&](int64_t k) {
        return keepsRows ? loadRows(k) : loadColumns(k);
      });
  for (int64_t step : llvm::seq(std::max(down, across))) {
    Scalar passing = keepsRows ? loadColumns(step) : loadRows(step);
    for (auto [k, held] : llvm::enumerate(kept)) {
      Value &sum = next[keepsRows ? k * across + step : step * across + k];
      sum = e.cpu.backend.emitDot(use.row, {e, sum}, keepsRows ? held : passing,
                                  keepsRows ? passing : held);
    }
  }
  return next;
}

Values MatrixTile::unpack(ValueRange sums) const {
  int64_t perVector = across / columns.vectors;
  Values unpacked;
  for (auto [number, point] : llvm::enumerate(points)) {
    auto [row, vector] =
        std::div(static_cast<int64_t>(number), columns.vectors);
    Scalar whole = gather(
        e, sums.slice(row / height * across + vector * perVector, perVector),
        perVector * width, [&](int64_t lane) {
          return (lane / width * height + row % height) * width + lane % width;
        });
    unpacked.push_back(resize(e, whole, point.lanes));
  }
  return unpacked;
}

Scalar MatrixTile::isDoubtful(ValueRange sums) const {
  Scalar least = abs(Scalar(e, sums.front()));
  for (Value sum : sums.drop_front())
    least = min(least, abs(Scalar(e, sum)));
  return holdsInAnyLane(!(least > Scalar(e, columns.doubtful)));
}

} // namespace lapidary::cpu
