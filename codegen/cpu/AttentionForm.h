#ifndef LAPIDARY_CODEGEN_CPU_ATTENTIONFORM_H
#define LAPIDARY_CODEGEN_CPU_ATTENTIONFORM_H

#include "codegen/cpu/CpuBackend.h"
#include "dialects/exec/ScheduleOps.h"
#include "dialects/nn/Attention.h"
#include "dialects/nn/Precision.h"

namespace lapidary::cpu {

/// A kernel seen as a batch of attentions.
///
/// The loops that neither the keys nor the values use are the rows, and are run
/// as one. So the heads of a group are rows, and read their keys together.
struct AttentionForm : nn::Attention {
  static std::optional<AttentionForm> match(exec::KernelOp kernel);

  bool isApproximate() const {
    return attend->hasAttr(nn::approximateAttrName);
  }
  /// Whether `loop` of the kernel, which is not its last, is a row's.
  bool isRow(unsigned loop) const;
  /// The loops of a stage: batches, rows, columns, keys and depth.
  Shape getLoops() const;
  /// The rows when each dynamic size is 1 or its least: the heads of a group.
  int64_t countFewestRows() const;
  /// The floats of scratch memory that hold a row's query, and its sums: one
  /// for each column, and then a vector for the weights.
  int64_t getQueryStride(int64_t lanes) const;
  int64_t getSumStride(int64_t lanes) const;
  /// The floats of each kind of scratch memory that an `IntegerAttention` takes
  /// for blocks of so many rows and keys.
  SmallVector<std::pair<StringRef, int64_t>>
  listIntegerScratch(int64_t blockRows, int64_t blockKeys, int64_t lanes) const;

  mutable exec::KernelOp kernel;
  Shape batches, rows;
  Expr keys;
  std::optional<Expr> partLength;
  int64_t depth = 0;
  /// Those of the values.
  int64_t columns = 0;
};

using nn::fewRows;

/// Whether `row` adds two products of int16s to each int32 of a vector.
bool multipliesPairs(target::DotAttr row);

/// Builds the stage of an attention that has `fewRows` at most, or more.
void scheduleAttention(ImplicitLocOpBuilder &b, const AttentionForm &form,
                       bool hasFewRows, const Cpu &cpu);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_ATTENTIONFORM_H
