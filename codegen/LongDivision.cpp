#include "codegen/LongDivision.h"

#include "dialects/nn/Angle.h"
#include "dialects/nn/FloatBits.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numbers>

namespace lapidary {

Scalar holdsInAnyLane(Scalar condition) {
  if (!isa<VectorType>(condition.getValue().getType()))
    return condition;
  return condition.with(vector::ReductionOp::create(
      condition.getBuilder(), vector::CombiningKind::OR, condition.getValue()));
}

/// Takes a multiple of `divisor` off `a`, which leaves less than `divisor` or
/// clears the first bits of `a`. `mantissa` is the divisor's, from 1 to 2.
static Scalar divideOnce(Scalar a, Scalar divisor, Scalar mantissa) {
  // The quotient has half the bits of the type, and so has each part of `step`.
  int half = (getFractionBits(a) + 1) / 2;
  Scalar lifted =
      mantissa * (keepLeadingBits(a, 1) * std::ldexp(1.0, 1 - half));
  Scalar step = select(lifted > divisor, lifted, divisor);
  Scalar high = keepLeadingBits(step, half), quotient = floor(a / step);
  Scalar rest = mulAdd(quotient, high - step, mulAdd(-quotient, high, a));
  // The division may have rounded up to a whole number.
  return select(a >= divisor, select(rest < 0, rest + step, rest), a);
}

Scalar emitRemainder(Scalar x, Scalar y) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  Scalar divisor = abs(y);
  Scalar normal =
      select(divisor < getLeastNormal(y), divisor * 0x1p64, divisor);
  Scalar mantissa =
      fromBits((toBits(normal) & getFractionMask(y)) | toBits(y.like(1)));
  Value first = select(divisor > 0, abs(x), x.like(NAN));

  auto loop = scf::WhileOp::create(
      b, first.getType(), first, /*beforeBuilder=*/nullptr,
      [](OpBuilder &after, Location location, ValueRange rest) {
        scf::YieldOp::create(after, location, rest);
      });
  b.setInsertionPointToStart(loop.getBeforeBody());
  Scalar rest =
      divideOnce(x.with(loop.getBeforeArguments()[0]), divisor, mantissa);
  scf::ConditionOp::create(b, holdsInAnyLane(rest >= divisor).getValue(),
                           rest.getValue());
  b.setInsertionPointAfter(loop);
  return timesSignOf(x.with(loop.getResult(0)), x);
}

/// The bits of 2 / pi after the point, as a little-endian integer.
constexpr int tableBits = 1216;
constexpr std::array<uint64_t, tableBits / 64 + 1> twoOverPi = {
    0x56033046fc7b6bab, 0x6bfb5fb11f8d5d08,
    0x3d0739f78a5292ea, 0x7527bac7ebe5f17b,
    0x4f463f669e5fea2d, 0x6d367ecf27cb09b7,
    0xef2f118b5a0a6d1f, 0x1ff897ffde05980f,
    0x9c845f8bbdf9283b, 0x3991d639835339f4,
    0xe99c7026b45f7e41, 0xe88235f52ebb4484,
    0xfe1deb1cb129a73e, 0x06492eea09d1921c,
    0xb7246e3a424dd2e0, 0xfe5163abdebbc561,
    0xdb6295993c439041, 0xfc2757d1f534ddc0,
    0xa2f9836e4e441529, 0};

/// The address of `twoOverPi`, which is added to the module if that lacks it.
static Value getTable(ImplicitLocOpBuilder &b) {
  constexpr StringLiteral name = "two_over_pi";
  Operation *module =
      SymbolTable::getNearestSymbolTable(b.getBlock()->getParentOp());
  if (!SymbolTable::lookupSymbolIn(module, name)) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(&module->getRegion(0).front());
    auto words = DenseElementsAttr::get(
        RankedTensorType::get(twoOverPi.size(), b.getI64Type()),
        ArrayRef(twoOverPi));
    LLVM::GlobalOp::create(
        b, LLVM::LLVMArrayType::get(b.getI64Type(), twoOverPi.size()),
        /*isConstant=*/true, LLVM::Linkage::Private, name, words);
  }
  return LLVM::AddressOfOp::create(b, b.getType<LLVM::LLVMPointerType>(), name);
}

/// `a * 2 / pi` modulo 4, as an integer of `width` bits with two before the
/// point. `a` is a float64 of at least 1/2. The table's earlier bits would add
/// whole turns, and its later ones less than 2^-130.
static Scalar countQuarters(Scalar a, int width) {
  ImplicitLocOpBuilder &b = a.getBuilder();
  int fractionBits = getFractionBits(a);
  Scalar mantissa =
      (toBits(a) & getFractionMask(a)) | (int64_t{1} << fractionBits);
  Scalar exponent = (shiftDown(toBits(a), fractionBits) & 0x7ff) -
                    (getExponentBias(a) + fractionBits);
  Scalar skipped = (tableBits - (width - 2)) - exponent;
  Scalar bytes = (skipped + 7) >> 3;
  Value table = getTable(b);
  Value address = LLVM::GEPOp::create(b, table.getType(), b.getI8Type(), table,
                                      bytes.getValue());
  Type wide = b.getIntegerType(width);
  Scalar window(b, LLVM::LoadOp::create(b, wide, address, /*alignment=*/1));
  return window *
         (mantissa << (bytes * 8 - skipped)).castWith<arith::ExtUIOp>(wide);
}

/// Payne and Hanek's reduction, of one float64 that is not negative.
static Angle reduceAnyAngle(Scalar a) {
  constexpr int width = 192;
  Type word = a.getBuilder().getI64Type();
  Scalar quarters = countQuarters(max(a, 0.5), width), fraction = quarters << 2;
  // All ones if the next quarter is the nearer.
  Scalar sign = fraction >> (width - 1), distance = fraction ^ sign;
  auto getPiece = [&](int first, int count) {
    Scalar bits = shiftDown(distance, width - first - count).to(word) &
                  ((int64_t{1} << count) - 1);
    return bits.to(a.getType()) * std::ldexp(1.0, -first - count);
  };
  Scalar high = getPiece(0, 26), low = getPiece(26, 52) + getPiece(78, 52);
  Scalar rest =
      high * halfPiHigh + (high * halfPiLow + low * (std::numbers::pi / 2));
  // The difference makes NaN of an infinity.
  return {select(a < 0.5, a, flipSign(rest, sign.to(word)) + (a - a)),
          select(a < 0.5, Scalar::integer(a.getBuilder(), word, 0),
                 shiftDown(quarters, width - 2).to(word) - sign.to(word))};
}

/// Applies `function` to each lane of `x`, in a loop that keeps the code small.
static Value mapLanes(Scalar x, function_ref<Scalar(Scalar)> function) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  auto type = dyn_cast<VectorType>(x.getValue().getType());
  if (!type)
    return function(x);
  auto index = [&](int64_t number) -> Value {
    return arith::ConstantOp::create(b, b.getIndexAttr(number));
  };
  Value first = index(0), end = index(type.getNumElements());
  auto loop = scf::ForOp::create(b, first, end, index(1), x.getValue());
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  OpFoldResult lane = loop.getInductionVar();
  Value result =
      function(x.with(vector::ExtractOp::create(b, x.getValue(), lane)));
  Value results =
      vector::InsertOp::create(b, result, loop.getRegionIterArg(0), lane);
  scf::YieldOp::create(b, results);
  return loop.getResult(0);
}

Scalar emitCircular(Operation *op, Scalar x, Scalar wanted) {
  ImplicitLocOpBuilder &b = x.getBuilder();
  auto branch = scf::IfOp::create(b, x.getValue().getType(),
                                  holdsInAnyLane(wanted).getValue(),
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  Value results = mapLanes(x, [&](Scalar angle) {
    return reduceAnyAngle(abs(angle).to(b.getF64Type())).evaluate(op, angle);
  });
  scf::YieldOp::create(b, results);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, x.getValue());
  return x.with(branch.getResult(0));
}

} // namespace lapidary
