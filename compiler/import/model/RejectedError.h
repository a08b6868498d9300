#ifndef LAPIDARY_COMPILER_IMPORT_MODEL_REJECTEDERROR_H
#define LAPIDARY_COMPILER_IMPORT_MODEL_REJECTEDERROR_H

#include "llvm/Support/Error.h"

namespace lapidary {

/// The model was rejected, and the reasons have gone out as diagnostics.
class RejectedError : public llvm::ErrorInfo<RejectedError> {
public:
  static inline char ID = 0;
  void log(llvm::raw_ostream &os) const override {
    os << "the model was rejected";
  }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }
};

} // namespace lapidary

#endif // LAPIDARY_COMPILER_IMPORT_MODEL_REJECTEDERROR_H
