#ifndef LAPIDARY_CODEGEN_CPU_MATRIXUNIT_H
#define LAPIDARY_CODEGEN_CPU_MATRIXUNIT_H

#include "codegen/CodeBuilder.h"
#include "dialects/target/Target.h"

namespace lapidary::cpu {

/// The instructions of the rows whose sums are more than a vector. They have
/// eight registers of their own, each a square of words, which go by number. In
/// memory, the lines of a square lie end to end.
class MatrixUnit {
public:
  virtual ~MatrixUnit() = default;

  /// A thread does the rest between these two.
  virtual void acquire(CodeBuilder &b) const = 0;
  virtual void release(CodeBuilder &b) const = 0;

  virtual void clear(CodeBuilder &b, int64_t square) const = 0;
  virtual void load(CodeBuilder &b, int64_t square, Value address) const = 0;
  virtual void store(CodeBuilder &b, int64_t square, Value address) const = 0;
  /// A line of `lhs` is the depth of a row, and one of `rhs` has a group for
  /// each column.
  virtual void multiply(CodeBuilder &b, target::DotAttr row, int64_t sums,
                        int64_t lhs, int64_t rhs) const = 0;
};

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_MATRIXUNIT_H
