#ifndef LAPIDARY_PASSES_LEGALIZE_OPS_IMAGES_WINDOW_H
#define LAPIDARY_PASSES_LEGALIZE_OPS_IMAGES_WINDOW_H

#include "passes/legalize/core/Node.h"

namespace lapidary {

/// The attributes that convolution and pooling share.
struct WindowAttributes {
  std::optional<ArrayRef<int64_t>> strides, dilations, pads;
  StringRef autoPad;
  bool ceilMode = false;
  /// Whether an image that is too small for the window, by less than a stride,
  /// still has one position.
  bool mayOverhang = false;

  template <typename OpT>
  static WindowAttributes of(OpT op, bool ceilMode = false) {
    return {op.getStrides(), op.getDilations(), op.getPads(), op.getAutoPad(),
            ceilMode};
  }
};

/// A window that slides over the spatial axes of an NC... tensor.
struct Window {
  Window(Node &n, Tensor x, ArrayRef<Expr> kernel,
         const WindowAttributes &given);
  /// Only reads the attributes: it has no positions, and no automatic padding.
  Window(Node &n, ArrayRef<Expr> kernel, const WindowAttributes &given);

  /// Finds the positions, and the automatic padding, in an image of `space`.
  void slideOver(Node &n, ArrayRef<Expr> space, const WindowAttributes &given);
  /// Requires that the attribute `kernel_shape`, if any, agrees with the
  /// weights.
  void requireKernel(Node &n, std::optional<ArrayRef<int64_t>> declared) const;

  /// The distance from the first tap to just after the last.
  Expr getSpan(size_t axis) const {
    return (kernel[axis] - 1) * dilations[axis] + 1;
  }

  /// The input's index for `tap` of the window at `position`. It may lie in the
  /// padding.
  Index locate(const Expr &batch, const Expr &channel, ArrayRef<Expr> position,
               ArrayRef<Expr> tap) const;

  Shape kernel, strides, dilations, before, after;
  /// The number of positions along each axis.
  Shape positions;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_OPS_IMAGES_WINDOW_H
