#include "compiler/commands/verify/Difference.h"

#include "runtime/include/lapidary.h"

#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace llvm;

namespace lapidary::verify {

static double getDefaultRelative(Format format) {
  if (!findDtype(format.dtype)->isReal())
    return 0;
  switch (format.precision) {
  case LAPIDARY_BFLOAT16:
    return 8e-2;
  case LAPIDARY_FLOAT16:
    return 1e-2;
  case LAPIDARY_FLOAT32:
  case LAPIDARY_COMPLEX64:
    return 1e-3;
  default:
    return 1e-9;
  }
}

static double getMedianMagnitude(const Elements &elements) {
  std::vector<double> sizes;
  for (int64_t i = 0; i < elements.count; ++i)
    if (long double x = elements[i]; x != 0 && std::isfinite(x))
      sizes.push_back(static_cast<double>(std::abs(x)));
  if (sizes.empty())
    return 0;
  auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

/// The distance between the numbers of a type that lie round `value`.
static long double getSpacing(long double value,
                              const fltSemantics *semantics) {
  if (!semantics)
    return 1;
  int exponent = std::max<int>(std::ilogb(value),
                               APFloat::semanticsMinExponent(*semantics));
  return std::ldexp(
      1.0L,
      exponent + 1 - static_cast<int>(APFloat::semanticsPrecision(*semantics)));
}

static std::string findMismatch(const PortValue &actual,
                                const PortValue &expected) {
  if (actual.isPresent != expected.isPresent)
    return actual.isPresent ? "it is present, but should be absent"
                            : "it is absent, but should be present";
  if (actual.tensors.size() != expected.tensors.size())
    return formatv("its length is {0}, but should be {1}",
                   actual.tensors.size(), expected.tensors.size());
  for (auto [a, b] : zip_equal(actual.tensors, expected.tensors)) {
    Elements x(a), y(b);
    if (a.shape != b.shape)
      return formatv("its shape is [{0}], but should be [{1}]",
                     iterator_range(a.shape), iterator_range(b.shape));
    if (x.holdsStrings() != y.holdsStrings() || x.shape != y.shape ||
        !x.dtype.semantics != !y.dtype.semantics)
      return formatv("it is {0}, but should be {1}", x.dtype.name,
                     y.dtype.name);
  }
  return "";
}

namespace {

class Comparison {
public:
  Comparison(Format format, Tolerance tolerance)
      : semantics(findDtype(format.dtype)->semantics),
        relative(tolerance.relative.value_or(getDefaultRelative(format))),
        absolute(tolerance.absolute) {}

  void add(size_t tensor, const Elements &actual, const Elements &expected);

  Difference result;

private:
  /// Returns the error as a multiple of the one that is allowed.
  long double measure(long double actual, long double expected, double floor);

  const fltSemantics *semantics;
  double relative;
  std::optional<double> absolute;
  long double worstExcess = 0;
};

} // namespace

static void raise(double &largest, long double value) {
  largest = std::max(largest, static_cast<double>(std::min<long double>(
                                  value, std::numeric_limits<double>::max())));
}

long double Comparison::measure(long double actual, long double expected,
                                double floor) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected)))
    return 0;
  result.nans += std::isnan(actual);
  result.infinities += std::isinf(actual);
  if (!std::isfinite(actual) || !std::isfinite(expected)) {
    ++result.nonFinite;
    return INFINITY;
  }
  long double error = std::abs(actual - expected);
  raise(result.absolute, error);
  raise(result.ulps, error / getSpacing(expected, semantics));
  if (expected != 0)
    raise(result.relative, error / std::abs(expected));
  // With no tolerance, the larger error must still be the worse.
  constexpr long double least = 1e-400L;
  return error /
         std::max<long double>({relative * std::abs(expected), floor, least});
}

void Comparison::add(size_t tensor, const Elements &actual,
                     const Elements &expected) {
  auto getPlace = [&](int64_t i) {
    return Place{tensor, actual.indexOf(i), actual.format(i),
                 expected.format(i)};
  };
  bool isText = actual.holdsStrings();
  double floor = isText     ? 0
                 : absolute ? *absolute
                            : relative * getMedianMagnitude(expected);
  std::optional<int64_t> worst;
  for (int64_t i = 0; i < actual.count; ++i) {
    long double excess =
        !isText ? measure(actual[i], expected[i], floor)
        : actual.tensor.strings[i] == expected.tensor.strings[i] ? 0
                                                                 : INFINITY;
    if (excess > 1 && result.differing++ == 0)
      result.first = getPlace(i);
    if (excess > worstExcess) {
      worstExcess = excess;
      worst = i;
    }
  }
  result.count += actual.count;
  if (worst)
    result.worst = getPlace(*worst);
}

Difference compare(const PortValue &actual, const PortValue &expected,
                   Format format, Tolerance tolerance) {
  if (std::string mismatch = findMismatch(actual, expected); !mismatch.empty())
    return {mismatch};
  Comparison comparison(format, tolerance);
  for (auto [i, a, b] : enumerate(actual.tensors, expected.tensors))
    comparison.add(i, Elements(a), Elements(b));
  return comparison.result;
}

} // namespace lapidary::verify
