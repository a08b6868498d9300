#include "passes/legalize/ops/signals/Fourier.h"

#include "dialects/nn/Routine.h"
#include "dialects/nn/Storage.h"
#include "passes/legalize/flow/Branch.h"
#include "passes/legalize/flow/Loop.h"
#include "passes/legalize/ops/Doubling.h"

#include <numbers>

namespace lapidary {

Complex getRootOfUnity(Scalar k, Scalar period) {
  Type real = k.getBuilder().getF64Type();
  Scalar scaled = k % period * 4;
  Scalar quarters = (scaled * 2 + period) / (period * 2);
  Scalar angle = (scaled - quarters * period).to(real) / period.to(real) *
                 (std::numbers::pi / 2);
  Scalar cosine = angle.apply<math::CosOp>(), sine = angle.apply<math::SinOp>();
  Scalar odd = (quarters & 1) != 0, opposite = (quarters & 2) != 0;
  Scalar x = select(odd, -sine, cosine), y = select(odd, cosine, sine);
  return {select(opposite, -x, x), select(opposite, -y, y)};
}

/// The root of unity by which a transform weights its terms.
static Complex getTwiddle(Scalar k, Scalar period, bool inverse) {
  Complex root = getRootOfUnity(k, period);
  return inverse ? root : root.conjugate();
}

/// The transform as a product with its matrix, which is a constant.
static Tensor multiplyByMatrix(Node &n, Tensor x, const Expr &bins,
                               int64_t parts, bool inverse) {
  Type element = getComputeType(x.getElementType());
  Tensor blocks = n.map({x.dim(1), x.dim(2), bins, parts}, [&](const Index &i) {
    Complex w = getTwiddle(n.scalar(i[0] * i[2]), n.scalar(x.dim(1)), inverse);
    Scalar from = n.scalar(i[1]), to = n.scalar(i[3]);
    return select(from == to, w.real,
                  select(from == 0, w.imaginary, -w.imaginary))
        .to(element);
  });
  Expr depth = x.dim(1) * x.dim(2);
  Tensor matrix = n.reshape(blocks, {depth, bins * parts});
  Tensor rows = n.reshape(n.widen(x), {x.dim(0), depth});
  Tensor y = n.map({x.dim(0), bins * parts}, [&](const Index &i) {
    Scalar sum = n.dot(
        {depth}, [&](const Index &k) { return rows({i[0], k[0]}); },
        [&](const Index &k) { return matrix({k[0], i[1]}); });
    return inverse ? sum / x.dim(1).getOffset() : sum;
  });
  return n.reshape(y, {x.dim(0), bins, parts});
}

// The fast transforms work on tensors that are `[rows, length, 2]`.

static Complex load(Tensor x, const Expr &row, const Expr &k) {
  Scalar real = x({row, k, 0});
  return {real, x.dim(2) == 1 ? real.like(0) : x({row, k, 1})};
}

static void store(Routine::Buffer y, const Expr &row, const Expr &k,
                  const Complex &z) {
  y.set({row, k, 0}, z.real);
  y.set({row, k, 1}, z.imaginary);
}

static Tensor
tabulate(Node &n, const Expr &rows, const Expr &length,
         function_ref<Complex(const Expr &row, const Expr &k)> formula) {
  Routine r(n);
  Routine::Buffer y = r.result({rows, length, 2}, n.getF64Type());
  r.run({rows, length},
        [&](const Index &i) { store(y, i[0], i[1], formula(i[0], i[1])); });
  return y.finished();
}

static Complex zeroUnless(Scalar condition, const Complex &z) {
  return {select(condition, z.real, z.real.like(0)),
          select(condition, z.imaginary, z.real.like(0))};
}

namespace {

/// Stockham's transform of a length that is a power of two. Each pass joins the
/// transforms of interleaved subsequences in pairs, with a task for each
/// butterfly, and the last leaves the results in order.
class Butterflies {
public:
  Butterflies(Node &n, const Doubling &length, bool inverse)
      : n(n), passes(length.steps), half(floorDiv(length.reached, 2)),
        twiddles(tabulate(n, 1, half, [&](const Expr &, const Expr &k) {
          return getTwiddle(n.scalar(k), n.scalar(length.reached), inverse);
        })) {}

  Tensor operator()(Tensor x) const {
    auto step = [&](const Expr &pass, ArrayRef<Tensor> carried) {
      return Results{join(carried[0], pass)};
    };
    return repeat(n, passes, x, step).front();
  }

private:
  Tensor join(Tensor x, const Expr &pass) const;

  Node &n;
  Expr passes, half;
  Tensor twiddles;
};

} // namespace

Tensor Butterflies::join(Tensor x, const Expr &pass) const {
  Routine r(n);
  Routine::Buffer y = r.result(x.shape(), n.getF64Type());
  r.run({x.dim(0), half}, [&](const Index &i) {
    Scalar length = 1 << n.scalar(pass), bin = n.scalar(i[1]) & (length - 1);
    Complex even = load(x, i[0], i[1]);
    Complex odd =
        load(x, i[0], i[1] + half) *
        load(twiddles, 0, n.index(bin * (n.scalar(half) >> n.scalar(pass))));
    Scalar place = n.scalar(i[1] * 2) - bin;
    store(y, i[0], n.index(place), even + odd);
    store(y, i[0], n.index(place + length), even - odd);
  });
  return y.finished();
}

/// Bluestein's transform of any length. As 2jk = j^2 + k^2 - (k - j)^2, it is a
/// convolution with a chirp, which transforms of a power of two can compute.
static Tensor convolveWithChirp(Node &n, Tensor x, bool inverse) {
  Expr rows = x.dim(0), length = x.dim(1);
  Doubling padded(n, length * 2 - 1);
  Expr size = padded.reached;
  Butterflies transform(n, padded, /*inverse=*/false);
  Tensor chirp = tabulate(n, 1, length, [&](const Expr &, const Expr &k) {
    return getTwiddle(n.scalar(k) * n.scalar(k), n.scalar(length * 2), inverse);
  });
  Tensor filter =
      transform(tabulate(n, 1, size, [&](const Expr &, const Expr &k) {
        // No result that is kept depends on a tap further out than the length.
        return load(chirp, 0, min(min(k, size - k), length - 1)).conjugate();
      }));
  Tensor signal =
      transform(tabulate(n, rows, size, [&](const Expr &row, const Expr &k) {
        Expr inside = min(k, length - 1);
        return zeroUnless(n.scalar(k) < n.scalar(length),
                          load(x, row, inside).to(n.getF64Type()) *
                              load(chirp, 0, inside));
      }));
  // The inverse transform is the forward one between two conjugations.
  Tensor convolved =
      transform(tabulate(n, rows, size, [&](const Expr &row, const Expr &k) {
        return (load(signal, row, k) * load(filter, 0, k)).conjugate();
      }));
  return tabulate(n, rows, length, [&](const Expr &row, const Expr &k) {
    Complex z = load(convolved, row, k).conjugate() * load(chirp, 0, k);
    Scalar scale = n.scalar(size).to(n.getF64Type());
    return Complex{z.real / scale, z.imaginary / scale};
  });
}

/// Cooley and Tukey's step. With a row folded into `[first, second]`, it
/// transforms the columns, turns each result, and transforms the lines.
static Tensor transformByFactors(Node &n, Tensor x, int64_t first,
                                 const Expr &bins, int64_t parts,
                                 bool inverse) {
  Expr rows = x.dim(0), length = x.dim(1), second = floorDiv(length, first);
  Tensor columns =
      n.transpose(n.reshape(x, {rows, first, second, x.dim(2)}), {0, 2, 1, 3});
  Tensor partial =
      transformRows(n, n.reshape(columns, {rows * second, first, x.dim(2)}),
                    first, 2, inverse);
  Type element = partial.getElementType();
  Tensor twiddles = n.convert(
      tabulate(n, first, second,
               [&](const Expr &k, const Expr &j) {
                 return getTwiddle(n.scalar(k * j), n.scalar(length), inverse);
               }),
      element);

  Routine r(n);
  Routine::Buffer lines = r.result({rows * first, second, 2}, element);
  r.run({rows, first, second}, [&](const Index &i) {
    store(lines, i[0] * first + i[1], i[2],
          load(partial, i[0] * second + i[2], i[1]) *
              load(twiddles, i[1], i[2]));
  });
  Expr kept = ceilDiv(bins, first);
  Tensor y = n.reshape(transformRows(n, lines.finished(), kept, parts, inverse),
                       {rows, first, kept, parts});
  y = n.reshape(n.transpose(y, {0, 2, 1, 3}), {rows, kept * first, parts});
  return n.map({rows, bins, parts}, y);
}

/// A factor of `length` near its root, for which a product is fast.
static std::optional<int64_t> findFactor(int64_t length) {
  for (int64_t factor = 64; factor >= 8; --factor)
    if (length % factor == 0 && factor * factor <= length)
      return factor;
  return std::nullopt;
}

Tensor transformRows(Node &n, Tensor x, const Expr &bins, int64_t parts,
                     bool inverse) {
  // Up to here, one tiled product is faster than several passes.
  constexpr int64_t deepestProduct = 512;
  Expr length = x.dim(1);
  if (length.getConstant() && isAtMost(length * x.dim(2), deepestProduct))
    return multiplyByMatrix(n, x, bins, parts, inverse);

  if (auto factor = findFactor(length.getConstant().value_or(1)))
    return transformByFactors(n, x, *factor, bins, parts, inverse);

  // These work in double, since errors add up over their many passes.
  Doubling doubling(n, length);
  auto ofPowerOfTwo = [&] {
    return Results{Butterflies(n, doubling, inverse)(
        tabulate(n, x.dim(0), length, [&](const Expr &row, const Expr &k) {
          return load(x, row, k).to(n.getF64Type());
        }))};
  };
  Tensor y = branch(n, isEqual(doubling.reached, length), ofPowerOfTwo, [&] {
               return Results{convolveWithChirp(n, x, inverse)};
             }).front();
  return n.map({x.dim(0), bins, parts}, [&](const Index &i) {
    return inverse ? y(i) / n.scalar(length).to(n.getF64Type()) : y(i);
  });
}

} // namespace lapidary
