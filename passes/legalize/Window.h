#ifndef LAPIDARY_PASSES_LEGALIZE_WINDOW_H
#define LAPIDARY_PASSES_LEGALIZE_WINDOW_H

#include "passes/legalize/Node.h"

namespace lapidary {

/// The attributes that convolution and pooling share.
struct WindowAttributes {
  std::optional<ArrayRef<int64_t>> strides, dilations, pads;
  StringRef autoPad;
  bool ceilMode = false;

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

  /// The input's index for `tap` of the window at `position`. It may lie in the
  /// padding.
  Index locate(const Expr &batch, const Expr &channel, ArrayRef<Expr> position,
               ArrayRef<Expr> tap) const;

  Shape kernel, strides, dilations, before, after;
  /// The number of positions along each axis.
  Shape positions;
};

} // namespace lapidary

#endif // LAPIDARY_PASSES_LEGALIZE_WINDOW_H
