#include "passes/optimize/ExactWinograd.h"

namespace lapidary::exact {

using Line = Winograd::Line;
using Square = Winograd::Square;

static Square mapEach(Square square, function_ref<Scalar(Scalar)> function) {
  for (Line &line : square)
    llvm::transform(line, line.begin(), function);
  return square;
}

static Scalar toWord(Scalar byte) {
  return byte.to(byte.getBuilder().getI16Type());
}

//  2  3 -4 -3  2  0
//  0 -2 -5 -1  2  0
//  0  2  1 -5  2  0
//  0 -1 -2  1  2  0
//  0  2 -1 -2  1  0
//  0  2  3 -4 -3  2
Square transformInputs(const Square &inputs) {
  return Winograd::applyTwice(mapEach(inputs, toWord), [](ArrayRef<Scalar> x) {
    // Each row is made of two of these: (-1 0 1), or (-2 -3 2).
    Line units, twos;
    for (size_t i = 0; i < outputs; ++i) {
      units.push_back(x[i + 2] - x[i]);
      twos.push_back(units[i] * 2 - x[i + 1] * 3);
    }
    return Line{twos[2] - twos[0],       twos[2] + twos[1],
                twos[2] - twos[1],       units[2] * 2 + units[1],
                units[2] - units[1] * 2, twos[3] - twos[1]};
  });
}

Square transformTaps(const Square &taps) {
  return Winograd::applyTwice(mapEach(taps, toWord), [](ArrayRef<Scalar> w) {
    return Line{w[0] * 15,
                (w[0] + w[1] + w[2]) * -5,
                (w[0] - w[1] + w[2]) * 5,
                w[0] + w[1] * 2 + w[2] * 4,
                w[1] * 2 - w[0] * 4 - w[2],
                w[2] * 15};
  });
}

//  1  1  1  1  8  0
//  0  1 -1  2 -4  0
//  0  1  1  4  2  0
//  0  1 -1  8 -1  1
Square interpolate(const Square &products) {
  Square scaled = Winograd::applyTwice(products, [](ArrayRef<Scalar> x) {
    Scalar even = x[1] + x[2], odd = x[1] - x[2];
    return Line{even + x[0] + x[3] + x[4] * 8, odd + (x[3] - x[4] * 2) * 2,
                even + (x[3] * 2 + x[4]) * 2, odd + x[5] + x[3] * 8 - x[4]};
  });
  int64_t inverse = APInt(32, 225).multiplicativeInverse().getSExtValue();
  return mapEach(scaled, [&](Scalar x) { return (x * inverse) >> 2; });
}

} // namespace lapidary::exact
