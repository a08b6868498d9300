#ifndef LAPIDARY_COMPILER_IMPORT_MODEL_REJECTION_H
#define LAPIDARY_COMPILER_IMPORT_MODEL_REJECTION_H

#include "mlir/IR/Location.h"
#include "llvm/Support/Error.h"

namespace lapidary::importer {

/// Returns an error that says what is wrong with a part of a model, and what
/// the user can do about it. It has no location: the caller that knows which
/// node is to blame reports it, and one that tries an expansion may drop it.
llvm::Error reject(const llvm::Twine &message, const llvm::Twine &advice = "");

/// Emits `error` as a diagnostic at `loc`, with its advice as a note.
void report(mlir::Location loc, llvm::Error error);

/// Returns "1 input" or "2 inputs".
std::string countOf(int64_t count, llvm::StringRef noun);

/// Returns "[2, ?, 4]".
std::string formatShape(llvm::ArrayRef<int64_t> shape);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_MODEL_REJECTION_H
