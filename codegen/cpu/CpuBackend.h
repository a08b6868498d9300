#ifndef LAPIDARY_CODEGEN_CPU_CPUBACKEND_H
#define LAPIDARY_CODEGEN_CPU_CPUBACKEND_H

#include "codegen/Backend.h"
#include "codegen/cpu/Probe.h"
#include "dialects/exec/ExecOps.h"
#include "dialects/nn/Scalar.h"

namespace lapidary::cpu {

class MatrixUnit;

/// A back end for any processor with vector registers. A target adds its
/// description, and the code of the rows in its table.
class CpuBackend : public Backend {
public:
  LogicalResult schedule(ModuleOp module) const final;
  Requirements getRequirements(ModuleOp module) const final;
  OwningOpRef<Operation *> emit(ModuleOp module,
                                target::VariantAttr variant) const final;
  llvm::Expected<KernelCode> generate(const CodeJob &job) const final;

  /// What `--cpu` and a session's options call a level.
  virtual std::string getLevelName(int64_t level) const = 0;
  /// What they call its code with just so many extensions.
  virtual std::string getVariantName(int64_t level, int64_t extensions) const {
    return getLevelName(level);
  }
  /// Whether this machine has the instructions of `variant`.
  virtual bool runsHere(const Variant &variant) const { return false; }

  /// The factor that a tile's row shares, for a vector of `lanes`. Left as one
  /// element, it is broadcast as LLVM likes.
  virtual Scalar broadcastFactor(Scalar element, int64_t lanes) const {
    return element;
  }
  /// Emits one instruction of `dot`, which is not the plain row, and returns
  /// the new sums. The factors are whole vectors of int32, which hold their
  /// bytes: for each row or column, its whole depth. If `dot` has one row, that
  /// fills each lane of `lhs`. The sums lie row by row.
  virtual Scalar emitDot(target::DotAttr dot, Scalar sums, Scalar lhs,
                         Scalar rhs) const = 0;
  /// A row that sums in 16 bits has two sums in each lane. This adds them.
  virtual Scalar widenSums(Scalar pairs) const {
    return ((pairs << 16) >> 16) + (pairs >> 16);
  }

  /// Whether `variant` loads elements of 8 and 16 bits under a mask. If not,
  /// that takes a branch for each lane.
  virtual bool masksNarrowLoads(target::VariantAttr variant) const {
    return false;
  }
  /// The low bytes of four whole vectors of int32, in one vector; or nothing,
  /// where to narrow each alone is as fast.
  virtual std::optional<Scalar>
  packBytes(const std::array<Scalar, 4> &words) const {
    return std::nullopt;
  }

  /// For the rows whose sums are more than a vector, if it has any.
  virtual const MatrixUnit *getMatrixUnit() const { return nullptr; }

  /// What measures the best of `variants` that has `level` and runs here. It is
  /// null if this machine is of another architecture.
  virtual std::unique_ptr<Probe> makeProbe(int level,
                                           ArrayRef<Variant> variants) const {
    return nullptr;
  }

  /// What the runtime knows of each variant, but for its table.
  std::vector<Variant> listVariants(target::MachineAttr machine) const;
};

/// What one variant of the kernels is generated for.
struct Cpu {
  int64_t getLanes(Type type) const { return variant.getLanes(type); }
  /// Whether `kernel` rounds to bfloat16 by an instruction that may flush.
  bool roundsBrainFloats(exec::KernelOp kernel) const;

  const CpuBackend &backend;
  target::MachineAttr machine;
  target::VariantAttr variant;
};

/// Calls the LLVM intrinsic `name`, for an `emitDot`.
Scalar callIntrinsic(const Twine &name, Type result, ArrayRef<Scalar> operands);

/// The bits of `vector`, in lanes of `lane`.
Scalar reinterpret(Scalar vector, Type lane);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_CPUBACKEND_H
