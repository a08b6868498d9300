#include "passes/legalize/ops/images/Window.h"

#include "passes/legalize/core/Checks.h"

namespace lapidary {

Window::Window(Node &n, Tensor x, ArrayRef<Expr> kernel,
               const WindowAttributes &given)
    : Window(n, kernel, given) {
  n.requireRank(x, std::ssize(kernel) + 2, std::ssize(kernel) + 2, "X");
  slideOver(n, x.shape().drop_front(2), given);
}

Window::Window(Node &n, ArrayRef<Expr> kernel, const WindowAttributes &given)
    : kernel(kernel),
      strides(requireList(n, "strides", given.strides, kernel.size(), 1)),
      dilations(
          requireList(n, "dilations", given.dilations, kernel.size(), 1)) {
  StringRef mode = given.autoPad.empty() ? "NOTSET" : given.autoPad;
  requireOneOf(n, "auto_pad", mode,
               {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  Shape pads =
      requireList(n, "pads", mode == "NOTSET" ? given.pads : std::nullopt,
                  2 * kernel.size(), 0);
  before.assign(pads.begin(), pads.begin() + std::ssize(kernel));
  after.assign(pads.begin() + std::ssize(kernel), pads.end());
  for (const Expr &size : kernel)
    n.require(size - 1, "a size of the kernel is below the least allowed", size,
              1);
}

void Window::requireKernel(Node &n,
                           std::optional<ArrayRef<int64_t>> declared) const {
  if (!declared)
    return;
  if (declared->size() != kernel.size())
    n.reject("'kernel_shape' is {0}, but the kernel of 'W' is {1}",
             toString(Shape(*declared)), n.describe(kernel));
  for (auto [size, actual] : llvm::zip_equal(*declared, kernel))
    n.requireEqual(size, actual, "'kernel_shape' and 'W' differ in a size");
}

/// The positions of a window in an image of `size`, where it first fits at the
/// size `least`. ONNX Runtime rounds the quotient toward zero, and so finds one
/// a little below that too.
static Expr countWithOverhang(Expr size, const Expr &least,
                              const Expr &stride) {
  Expr threshold = max(least - stride, 0), hasOne = isLess(threshold, size);
  // An earlier pooling gave `max(a, b)`, with `b` at most 1. Taking that apart
  // keeps the sizes short, all the way down a network.
  if (const Atom *atom = size.getAtom(); atom && atom->kind == Atom::Max) {
    for (const auto &[a, b] :
         {std::pair(atom->lhs, atom->rhs), std::pair(atom->rhs, atom->lhs)}) {
      if (!isAtMost(0, b) || !isAtMost(b, 1))
        continue;
      const Atom *quotient = a.getAtom();
      if (isAtMost(1, threshold))
        hasOne = isLess(threshold, a);
      else if (threshold == 0 && quotient && quotient->kind == Atom::Div &&
               isAtMost(1, quotient->rhs) && b == min(quotient->lhs, 1))
        hasOne = b;
      size = a;
      break;
    }
  }
  return max(floorDiv(size - least, stride) + 1, hasOne);
}

void Window::slideOver(Node &n, ArrayRef<Expr> space,
                       const WindowAttributes &given) {
  StringRef mode = given.autoPad;
  for (auto [axis, size] : llvm::enumerate(space)) {
    const Expr &stride = strides[axis];
    Expr span = getSpan(axis);
    if (mode.starts_with("SAME")) {
      positions.push_back(n.dimension(ceilDiv(size, stride)));
      Expr total = max((positions.back() - 1) * stride + span - size, 0);
      before[axis] =
          mode == "SAME_UPPER" ? floorDiv(total, 2) : ceilDiv(total, 2);
      after[axis] = total - before[axis];
      continue;
    }
    Expr room = size + before[axis] + after[axis] - span;
    Expr count = floorDiv(room, stride) + 1;
    // A window that would start in the padding at the end is left out.
    if (given.ceilMode)
      count =
          min(ceilDiv(room, stride) + 1, ceilDiv(size + before[axis], stride));
    bool overhangs = given.mayOverhang && !given.ceilMode && stride != 1 &&
                     !isAtMost(size - room, 1);
    n.require(overhangs ? room + 2 * stride - 1 : count,
              "the padded input is smaller than the window", room + span, span);
    if (overhangs)
      count = countWithOverhang(size, size - room, stride);
    positions.push_back(n.dimension(count));
  }
}

Index Window::locate(const Expr &batch, const Expr &channel,
                     ArrayRef<Expr> position, ArrayRef<Expr> tap) const {
  Index index = {batch, channel};
  for (size_t axis = 0; axis < kernel.size(); ++axis)
    index.push_back(position[axis] * strides[axis] +
                    tap[axis] * dilations[axis] - before[axis]);
  return index;
}

} // namespace lapidary
