// The rows of Machine.mlir that use AMX's tile registers.

#include "codegen/cpu/MatrixUnit.h"
#include "codegen_x86/Backend.h"

#include <array>

namespace lapidary::x86 {

/// The largest that the registers can be.
constexpr int64_t registers = 8, lines = 16, lineBytes = 64;

static void call(CodeBuilder &b, const Twine &name, ValueRange operands) {
  LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.x86." + name),
                                operands);
}

static Value name(CodeBuilder &b, int64_t square) {
  return Scalar::integer(b, b.getI8Type(), square);
}

namespace {

class Amx final : public cpu::MatrixUnit {
public:
  /// The application may have left the registers in any shape.
  void acquire(CodeBuilder &b) const override {
    constexpr int64_t palette = 0, widths = 16, heights = 48;
    std::array<int8_t, 64> bytes{};
    bytes[palette] = 1;
    for (int64_t square : llvm::seq(registers)) {
      bytes[widths + 2 * square] = lineBytes;
      bytes[heights + square] = lines;
    }
    auto type = VectorType::get(bytes.size(), b.getI8Type());
    Value configuration = b.allocateStack(type, 1);
    LLVM::StoreOp::create(b,
                          arith::ConstantOp::create(
                              b, DenseElementsAttr::get(type, ArrayRef(bytes))),
                          configuration);
    call(b, "ldtilecfg", configuration);
  }
  /// Else the system would save them whenever it switches threads.
  void release(CodeBuilder &b) const override { call(b, "tilerelease", {}); }

  void clear(CodeBuilder &b, int64_t square) const override {
    call(b, "tilezero", name(b, square));
  }
  void load(CodeBuilder &b, int64_t square, Value address) const override {
    call(b, "tileloadd64", {name(b, square), address, b.number(lineBytes)});
  }
  void store(CodeBuilder &b, int64_t square, Value address) const override {
    call(b, "tilestored64", {name(b, square), address, b.number(lineBytes)});
  }
  void multiply(CodeBuilder &b, target::DotAttr row, int64_t sums, int64_t lhs,
                int64_t rhs) const override {
    call(b, row.getName(), {name(b, sums), name(b, lhs), name(b, rhs)});
  }
};

} // namespace

const cpu::MatrixUnit *Backend::getMatrixUnit() const {
  static const Amx amx;
  return &amx;
}

} // namespace lapidary::x86
