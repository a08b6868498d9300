#include "passes/optimize/WinogradCheck.h"

#include "dialects/nn/Constants.h"

namespace lapidary {

using Line = Winograd::Line;
using Square = Winograd::Square;

/// The product of two such numbers is still a normal float32.
constexpr double tiny = 0x1p-60;

/// One instruction, unlike `min`. The energy keeps any NaN.
static Scalar lesser(Scalar a, Scalar b) { return select(a < b, a, b); }

static Scalar sumSquares(const Square &square) {
  std::optional<Scalar> total;
  // A sum for each line, so that the chains overlap.
  for (const Line &line : square) {
    Scalar sum = line.front() * line.front();
    for (Scalar x : llvm::drop_begin(line))
      sum = mulAdd(x, x, sum);
    total = total ? *total + sum : sum;
  }
  return *total;
}

/// Never 0 by underflow, but only where `magnitudes`, their sum, is.
static Scalar getEnergy(const Square &square, Scalar magnitudes) {
  return select(magnitudes == 0, magnitudes, sumSquares(square) + tiny);
}

/// The sum of the magnitudes in each window of 3x3.
static Square sumWindows(Square square) {
  for (Line &line : square)
    for (Scalar &x : line)
      x = abs(x);
  return Winograd::applyTwice(square, [](ArrayRef<Scalar> x) {
    Line sums;
    for (size_t first = 0; first + 2 < x.size(); ++first) {
      // Two neighbouring windows share the sum of their common pair.
      size_t pair = first | 1;
      sums.push_back(x[pair] + x[pair + 1] + x[first % 2 ? first + 2 : first]);
    }
    return sums;
  });
}

Bounds boundInputs(const Square &inputs,
                   function_ref<Scalar(size_t, int64_t, Scalar)> ifInside) {
  Square windows = sumWindows(inputs);
  auto least = [&](size_t axis, const Line &line) {
    Scalar result = line.front();
    for (int64_t offset = 1; offset < std::ssize(line); ++offset)
      result = lesser(result, ifInside(axis, offset, line[offset]));
    return result;
  };
  Line rows;
  for (const Line &row : windows)
    rows.push_back(least(1, row));
  // The windows at the corners cover the tile.
  Scalar covered = (windows.front().front() + windows.front().back()) +
                   (windows.back().front() + windows.back().back());
  return {least(0, rows), getEnergy(inputs, covered)};
}

Scalar getWeightScale(Scalar largest) { return 1 / max(largest, tiny * tiny); }

Bounds boundTaps(const Square &taps, Scalar scale) {
  Square scaled = taps;
  for (Line &line : scaled)
    for (Scalar &w : line)
      w = w * scale;
  Scalar magnitudes = sumWindows(scaled).front().front();
  // The least of nine trained weights is mostly below a quarter of their mean,
  // which the margin counts on. Equal weights get no more credit.
  Scalar least = magnitudes * (0.25 / 9);
  for (const Line &line : taps)
    for (Scalar w : line) {
      Scalar steps = w * (1 / roundWeight);
      least = select(steps == floor(steps), w.like(0),
                     lesser(least, abs(w * scale)));
    }
  return {least, getEnergy(scaled, magnitudes)};
}

Scalar isDoubtful(const Square &results, Bounds sums, Scalar scale) {
  // The floor is mostly far below a window's magnitudes, so the results that
  // stand are within 1e-5 of those, and few tiles of a trained network fail.
  // Where one large term makes both, or all channels round alike, the error may
  // reach 2e-4. The first is likelier in a small tile, whose middle pixels are
  // in all its windows.
  double margin = results.size() > 2 ? 96 : 24;
  // Terms of one sign make larger sums than their energy says, and so larger
  // errors. The results show that, and any overflow.
  Scalar energy = mulAdd(sumSquares(results) * scale, scale * 0.5, sums.energy);
  Scalar allowed = sums.floor * margin;
  return !(energy - allowed * allowed <= 0);
}

} // namespace lapidary
