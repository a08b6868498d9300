#include "passes/legalize/ops/random/RandomStream.h"

#include "passes/legalize/core/Graph.h"

#include <array>
#include <bit>
#include <numbers>

namespace lapidary {

/// Four words of 32 bits, each in an unsigned integer of 64.
using Words = std::array<Scalar, 4>;

static Scalar low(Scalar x) { return x & UINT32_MAX; }
static Scalar high(Scalar x) { return x >> 32; }

/// Philox4x32-10, of Salmon, Moraes, Dror and Shaw.
static Words philox(Words x, Scalar key) {
  constexpr int64_t rounds = 10;
  constexpr std::array<int64_t, 2> multipliers = {0xD2511F53, 0xCD9E8D57};
  constexpr std::array<int64_t, 2> keySteps = {0x9E3779B9, 0xBB67AE85};
  for (int64_t round = 0; round < rounds; ++round) {
    Scalar a = x[0] * multipliers[0], b = x[2] * multipliers[1];
    x = {high(b) ^ x[1] ^ low(key + round * keySteps[0]), low(b),
         high(a) ^ x[3] ^ low(high(key) + round * keySteps[1]), low(a)};
  }
  return x;
}

/// Enough terms of the series below for the precision of a double.
constexpr int seriesLength = 11;

/// The logarithm of a positive, normal double.
static Scalar portableLog(Scalar x) {
  constexpr int fractionBits = 52;
  Type word = x.getBuilder().getI64Type();
  Scalar bits = x.bitsAs(word);
  Scalar exponent =
      (bits - std::bit_cast<int64_t>(std::numbers::sqrt2 / 2)) >> fractionBits;
  // sqrt(1/2) <= m < sqrt(2), and log(m) is 2 atanh(z).
  Scalar m = (bits - (exponent << fractionBits)).bitsAs(x.getType());
  Scalar z = (m - 1) / (m + 1), square = z * z, sum = x.like(0);
  for (int k = seriesLength - 1; k >= 0; --k)
    sum = sum * square + 1.0 / (2 * k + 1);
  return exponent.to(x.getType()) * std::numbers::ln2 + 2 * z * sum;
}

/// The sine of a double from -pi/2 to pi/2.
static Scalar portableSin(Scalar x) {
  Scalar square = x * x, sum = x.like(1);
  for (int k = seriesLength; k > 0; --k)
    sum = 1 - sum * square * (1.0 / (2 * k * (2 * k + 1)));
  return x * sum;
}

RandomStream::RandomStream(Node &n, std::optional<uint64_t> seed)
    : n(n), seed(seed) {
  // The node counts its runs as one, whichever copy of it they take.
  Graph &graph = n.getGraph();
  Index &copies = graph.draws[n.getOp()];
  if (llvm::any_of(copies,
                   [&](const Expr &c) { return graph.getScope().sees(c); }))
    copies.clear();
  count = copies.emplace_back(n.addSize());
  graph.narrow(count, {1, maxSize});
  sessionSeed = n.addValue();
  stream = copies.front().getAtom()->id;
  nn::DrawOp::create(n, graph.sizes.get(count), graph.sizes.get(sessionSeed),
                     stream);
}

std::pair<Scalar, Scalar> RandomStream::draw(const Expr &position) const {
  Type type = n.getIntegerType(64, /*isSigned=*/false);
  auto word = [&](const Expr &expr) { return n.scalar(expr).to(type); };
  // The number of its stream tells this node from all others, and the factor
  // spreads that over the key.
  constexpr uint64_t goldenRatio = 0x9E3779B97F4A7C15;
  uint64_t own = seed.value_or((stream + 1) * goldenRatio);
  Scalar key = word(static_cast<int64_t>(own));
  if (!seed)
    key = key + word(sessionSeed);

  Scalar element = word(position), run = word(count - 1);
  Words x = philox({low(element), high(element), low(run), high(run)}, key);
  // 53 bits, in parts that convert as vectors do: from int32.
  auto toFraction = [&](Scalar upper, Scalar lower) {
    auto real = [&](Scalar bits) {
      return bits.to(n.getI32Type()).to(n.getF64Type());
    };
    Scalar leading = real(upper >> 5) * 0x1p-27;
    return leading + real(lower >> 6) * 0x1p-53;
  };
  return {toFraction(x[0], x[1]), toFraction(x[2], x[3])};
}

Scalar RandomStream::uniform(const Expr &position) const {
  return draw(position).first;
}

/// Box and Muller's method.
Scalar RandomStream::normal(const Expr &position) const {
  auto [u, v] = draw(position);
  Scalar radius = sqrt(-2 * portableLog(1 - u));
  return radius * portableSin((v - 0.5) * std::numbers::pi);
}

} // namespace lapidary
