#include "test/support/standin/cublas/Product.h"
#include "test/support/standin/driver/Memory.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace standin::cublas {
namespace {

/// Rounds to nearest even, to a float whose lowest `Dropped` bits are zero.
template <int Dropped> float shorten(float value) {
  if (std::isnan(value))
    return std::numeric_limits<float>::quiet_NaN();
  constexpr uint32_t mask = (1U << Dropped) - 1;
  auto bits = std::bit_cast<uint32_t>(value);
  bits += mask / 2 + (bits >> Dropped & 1);
  return std::bit_cast<float>(bits & ~mask);
}

class BFloat16 {
public:
  explicit BFloat16(float value)
      : bits(std::bit_cast<uint32_t>(shorten<16>(value)) >> 16) {}
  explicit operator float() const {
    return std::bit_cast<float>(uint32_t(bits) << 16);
  }

private:
  uint16_t bits;
};

/// Computes in `Real` on matrices of `Element`. A dense matrix is column-major,
/// with its batches one after another.
template <typename Element, typename Real> class Multiplier {
public:
  explicit Multiplier(const Product &product)
      : product(product), problem(product.problem), rows(problem.d.rows),
        columns(problem.d.columns), depth(problem.a.columns) {}

  void run() const {
    Dense c = product.beta != 0 ? load(problem.c, product.c) : Dense();
    // D is written while the others are read, so any that it overlaps is
    // spoilt.
    store(Dense(problem.d.batches * rows * columns,
                std::numeric_limits<Real>::quiet_NaN()));
    Dense a = loadFactor(problem.a, product.a);
    Dense b = loadFactor(problem.b, product.b);
    Dense bias = problem.hasBias ? load(problem.bias, product.bias) : Dense();

    int64_t split = product.reducesInOutputType ? depth / 2 : 0;
    Dense d = multiply(a, b, split, depth);
    if (split > 0)
      std::ranges::transform(d, multiply(a, b, 0, split), d.begin(),
                             [](Real high, Real low) {
                               return Real(Element(high)) + Real(Element(low));
                             });
    for (size_t index = 0; index < d.size(); ++index) {
      d[index] *= Real(product.alpha);
      if (!c.empty())
        d[index] += Real(product.beta) * c[index];
      if (!bias.empty())
        d[index] += bias[index];
    }
    store(d);
  }

private:
  using Dense = std::vector<Real>;

  /// Visits the elements in the order of a dense matrix.
  template <typename Visitor>
  static void visit(const Matrix &matrix, uint64_t address, Visitor visitor) {
    auto *elements = reinterpret_cast<Element *>(
        access(address, matrix.getSpan() * sizeof(Element)).data());
    for (int64_t batch = 0; batch < matrix.batches; ++batch)
      for (int64_t column = 0; column < matrix.columns; ++column)
        for (int64_t row = 0; row < matrix.rows; ++row)
          visitor(elements[matrix.getOffset(batch, row, column)]);
  }

  static Dense load(const Matrix &matrix, uint64_t address) {
    Dense dense(matrix.batches * matrix.rows * matrix.columns);
    Real *next = dense.data();
    visit(matrix, address, [&](Element element) { *next++ = Real(element); });
    return dense;
  }

  Dense loadFactor(const Matrix &matrix, uint64_t address) const {
    Dense dense = load(matrix, address);
    if (product.roundsFactors)
      std::ranges::transform(dense, dense.begin(), shorten<13>);
    return dense;
  }

  void store(const Dense &dense) const {
    const Real *next = dense.data();
    visit(problem.d, product.d,
          [&](Element &element) { element = Element(*next++); });
  }

  /// The sums over the part of the depth from `first` up to `last`.
  Dense multiply(const Dense &a, const Dense &b, int64_t first,
                 int64_t last) const {
    // So many columns of A stay in the cache while all those of B pass by.
    constexpr int64_t panel = 32;
    Dense d(problem.d.batches * rows * columns);
    for (int64_t batch = 0; batch < problem.d.batches; ++batch)
      for (int64_t start = first; start < last; start += panel)
        for (int64_t column = batch * columns; column < (batch + 1) * columns;
             ++column)
          for (int64_t k = start; k < std::min(start + panel, last); ++k)
            addScaled(&d[column * rows], &a[(batch * depth + k) * rows],
                      b[column * depth + k]);
    return d;
  }

  void addScaled(Real *__restrict sums, const Real *terms, Real factor) const {
    for (int64_t row = 0; row < rows; ++row)
      sums[row] += terms[row] * factor;
  }

  const Product &product;
  const Problem &problem;
  int64_t rows, columns, depth;
};

} // namespace

void Product::compute() const {
  count(Counter::ProductsRun);
  switch (problem.type) {
  case CUDA_R_16F:
    return Multiplier<_Float16, float>(*this).run();
  case CUDA_R_16BF:
    return Multiplier<BFloat16, float>(*this).run();
  case CUDA_R_32F:
    return Multiplier<float, float>(*this).run();
  default:
    return Multiplier<double, double>(*this).run();
  }
}

} // namespace standin::cublas
