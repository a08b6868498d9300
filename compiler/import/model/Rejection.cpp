#include "compiler/import/model/Rejection.h"

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace lapidary::importer {
namespace {

class Rejection : public llvm::ErrorInfo<Rejection> {
public:
  static inline char ID = 0;

  Rejection(const Twine &reason, const Twine &advice)
      : reason(reason.str()), advice(advice.str()) {}

  StringRef getAdvice() const { return advice; }
  void log(raw_ostream &os) const override { os << reason; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }

private:
  std::string reason;
  std::string advice;
};

} // namespace

llvm::Error reject(const Twine &message, const Twine &advice) {
  return llvm::make_error<Rejection>(message, advice);
}

void report(Location loc, llvm::Error error) {
  llvm::handleAllErrors(
      std::move(error),
      [&](const Rejection &rejection) {
        InFlightDiagnostic diagnostic = emitError(loc, rejection.message());
        if (!rejection.getAdvice().empty())
          diagnostic.attachNote() << Twine(rejection.getAdvice());
      },
      [&](const llvm::ErrorInfoBase &other) {
        emitError(loc, other.message());
      });
}

std::string countOf(int64_t count, StringRef noun) {
  return llvm::formatv("{0} {1}{2}", count, noun, count == 1 ? "" : "s");
}

std::string formatShape(ArrayRef<int64_t> shape) {
  auto sizes = llvm::map_to_vector(shape, [](int64_t size) {
    return ShapedType::isDynamic(size) ? "?" : std::to_string(size);
  });
  return "[" + llvm::join(sizes, ", ") + "]";
}

} // namespace lapidary::importer
