// Kernels that differ only in some numbers are a family, and one kernel that
// takes those numbers as symbols can do the work of them all.

#ifndef LAPIDARY_CODEGEN_CPU_FAMILIES_H
#define LAPIDARY_CODEGEN_CPU_FAMILIES_H

#include "dialects/exec/ExecOps.h"

namespace lapidary::cpu {

/// The numbers in which the members of a family may differ.
struct Freedom {
  /// If so, they are the innermost extent of each nest of loops, by less than a
  /// factor of 16, and the strides and offsets in memory. Else they are all
  /// but divisors.
  bool isOfWidths;
  /// An extent up to this is the same in all members.
  int64_t longestFixed = 1;
};

struct Member {
  mutable exec::KernelOp kernel;
  /// The magnitudes of its free numbers, in one order for the whole family.
  SmallVector<int64_t, 0> numbers;
};

/// One kernel for a family.
struct Generalization {
  /// It takes the symbols that each member does, and then new ones.
  OwningOpRef<exec::KernelOp> kernel;
  /// For each member, the values of the new symbols.
  SmallVector<SmallVector<int64_t>, 0> values;
};

struct Family {
  /// The result has the name and the symbols of the member `model`, whose
  /// numbers are its typical ones. It is in no module.
  Generalization generalize(size_t model) const;

  Freedom freedom;
  SmallVector<Member, 0> members;
};

/// Each of `kernels` is in one family. All keep their order.
std::vector<Family> findFamilies(ArrayRef<exec::KernelOp> kernels,
                                 const Freedom &freedom);

} // namespace lapidary::cpu

#endif // LAPIDARY_CODEGEN_CPU_FAMILIES_H
