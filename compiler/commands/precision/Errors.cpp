#include "compiler/commands/precision/Errors.h"

#include "compiler/commands/verify/Elements.h"
#include "runtime/include/lapidary.h"

#include "llvm/Support/Format.h"

#include <cmath>

using namespace llvm;

namespace lapidary::precision {

void RelativeError::addMismatch() { differences = INFINITY; }

void RelativeError::add(double actual, double expected) {
  if (std::isfinite(actual) && std::isfinite(expected)) {
    long double wanted = expected, difference = actual - wanted;
    differences += difference * difference;
    magnitudes += wanted * wanted;
  } else if (actual != expected &&
             !(std::isnan(actual) && std::isnan(expected))) {
    addMismatch();
  }
}

void RelativeError::add(const PortValue &actual, const PortValue &expected) {
  if (actual.tensors.size() != expected.tensors.size())
    return addMismatch();
  for (auto [ours, theirs] : zip_equal(actual.tensors, expected.tensors)) {
    if (ours.dtype != theirs.dtype || ours.shape != theirs.shape ||
        ours.strings != theirs.strings)
      return addMismatch();
    if (ours.dtype == LAPIDARY_FLOAT32) {
      for (auto [x, y] : zip_equal(ours.bytes.getDataAs<float>(),
                                   theirs.bytes.getDataAs<float>()))
        add(x, y);
    } else if (verify::Elements x(ours), y(theirs); !x.holdsStrings()) {
      // Bytes are mostly measures, such as pixels. Other integers are mostly
      // labels, of which no two are near.
      bool isLabel = !x.dtype.isReal() && ours.dtype != LAPIDARY_UINT8 &&
                     ours.dtype != LAPIDARY_INT8;
      for (int64_t i = 0; i < x.count; ++i) {
        if (isLabel)
          add(x[i] == y[i] ? 1 : 0, 1);
        else
          add(static_cast<double>(x[i]), static_cast<double>(y[i]));
      }
    }
  }
}

double RelativeError::get() const {
  return differences == 0
             ? 0
             : static_cast<double>(std::sqrt(differences / magnitudes));
}

std::vector<double> compareOutputs(ArrayRef<PortValue> actual,
                                   ArrayRef<PortValue> expected) {
  std::vector<double> errors;
  for (auto [ours, theirs] : zip_equal(actual, expected)) {
    RelativeError error;
    error.add(ours, theirs);
    errors.push_back(error.get());
  }
  return errors;
}

std::string formatError(double error) {
  std::string text;
  raw_string_ostream(text) << format("%.3g%%", 100 * error);
  return std::isfinite(error) ? text : "unbounded";
}

} // namespace lapidary::precision
