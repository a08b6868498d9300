// Reading an image at coordinates that are real numbers. Pixel `i` has its
// centre at `i`.

#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_IMAGES_SAMPLER_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_IMAGES_SAMPLER_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The weights of a pixel at `distance` from the point that is wanted.
Scalar linearWeight(Scalar distance);
Scalar cubicWeight(Scalar distance, double coefficient);

/// One of the pixels that a sample is made of, along one axis.
struct Tap {
  /// It is in the image, also if the tap is not.
  Scalar index;
  Scalar weight;
  /// If not, the tap adds nothing.
  Scalar counts;
};

/// How samples are taken along each axis.
struct Interpolation {
  /// Each has the value of its number of taps.
  enum Filter { Nearest = 1, Linear = 2, Cubic = 4 };
  /// What lies beyond the image.
  enum Border {
    Zeros,
    /// The nearest pixel.
    Edge,
    /// The nearest pixel up to a distance of 1, and then zeros.
    Margin,
    /// Reflections about the image's edges, or about its outermost centres.
    MirrorAtEdges,
    MirrorAtCentres
  };

  /// Tap `k` of the sample at `coordinate`, on an axis of `size` pixels.
  Tap getTap(Node &n, Scalar coordinate, const Expr &size, const Expr &k) const;

  Filter filter;
  Border border;
};

/// Samples all channels of an NC... image at an array of points.
///
/// The taps of each point go into tables, and the image is read with its
/// channels last. So a map whose last index is the channel loads whole vectors.
class Sampler {
public:
  /// `locate` gives a point's coordinate along a spatial axis.
  Sampler(Node &n, Tensor image, ArrayRef<Expr> points, Interpolation how,
          function_ref<Scalar(ArrayRef<Expr> point, size_t axis)> locate);

  /// The number of taps of a point, over all axes.
  Expr countTaps() const { return offsets.dim(0); }
  /// What one tap adds to the sample at `point`.
  Scalar getTerm(const Expr &batch, const Expr &channel, ArrayRef<Expr> point,
                 const Expr &tap) const;
  Scalar sample(const Expr &batch, const Expr &channel,
                ArrayRef<Expr> point) const;

private:
  Node &n;
  /// [batch, pixel, channel]
  Tensor pixels;
  /// [tap, point...]
  Tensor offsets, counts;
  std::optional<Tensor> weights;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_IMAGES_SAMPLER_H
