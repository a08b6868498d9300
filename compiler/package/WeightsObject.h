#ifndef LAPIDARY_COMPILER_PACKAGE_WEIGHTSOBJECT_H
#define LAPIDARY_COMPILER_PACKAGE_WEIGHTSOBJECT_H

#include "compiler/CompiledModel.h"

#include "llvm/Support/raw_ostream.h"

namespace lapidary {

/// Writes an ELF object whose one hidden symbol is `totalBytes` of weights.
/// Each weight is freed as soon as it is written, so none is held twice.
void writeWeightsObject(llvm::raw_ostream &os, llvm::StringRef symbol,
                        std::vector<Weight> weights, int64_t totalBytes);

} // namespace lapidary

#endif // LAPIDARY_COMPILER_PACKAGE_WEIGHTSOBJECT_H
