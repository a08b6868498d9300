#include "dialects/nn/Angle.h"

#include "dialects/nn/Exp.h"
#include "dialects/nn/FloatBits.h"

namespace lapidary {

Scalar Angle::evaluate(Operation *op, Scalar x) const {
  unsigned width = x.getWidth();
  Scalar r = rest.to(x.getType()), square = r * r;
  // Minimax fits for |r| <= pi / 4.
  Scalar sine =
      mulAdd(r * square,
             polynomial(square, {-0.000195185843, 0.00833219104, -0.166666552},
                        {1.5896797676581207e-10, -2.5050758514071442e-08,
                         2.7557313697507184e-06, -0.00019841269829836173,
                         0.008333333333322472, -0.16666666666666632}),
             r);
  Scalar cosine = mulAdd(
      square,
      polynomial(square, {2.44328094e-05, -0.0013887313, 0.0416666456, -0.5},
                 {-1.1358424291750835e-11, 2.0875698724264124e-09,
                  -2.755731416409935e-07, 2.4801587288800485e-05,
                  -0.0013888888888872978, 0.041666666666666595, -0.5}),
      r.like(1));

  Scalar count = quarters.to(x.getBuilder().getIntegerType(width));
  if (isa<math::CosOp>(op))
    count = count + 1;
  Scalar oddBit = count << (width - 1), isOdd = oddBit < 0;
  Scalar value = select(isOdd, cosine, sine);
  if (isa<math::TanOp>(op))
    return flipSign(value / select(isOdd, sine, cosine), oddBit ^ toBits(x));
  Scalar halfBit = count << (width - 2);
  return flipSign(value, isa<math::CosOp>(op) ? halfBit : halfBit ^ toBits(x));
}

} // namespace lapidary
