#include "passes/legalize/Window.h"

namespace lapidary {

Window::Window(Node &n, Tensor x, ArrayRef<Expr> kernel,
               const WindowAttributes &given)
    : kernel(kernel) {
  size_t rank = kernel.size();
  n.requireRank(x, std::ssize(kernel) + 2, std::ssize(kernel) + 2, "X");
  auto read = [&](std::optional<ArrayRef<int64_t>> values, size_t count,
                  int64_t least, StringRef name) {
    if (!values)
      return Shape(count, least);
    if (values->size() != count || llvm::any_of(*values, [&](int64_t value) {
          return value < least || value > INT32_MAX;
        }))
      n.reject("'{0}' is {1}, but must be {2} numbers from {3} to {4}", name,
               toString(Shape(*values)), count, least, INT32_MAX);
    return Shape(*values);
  };
  strides = read(given.strides, rank, 1, "strides");
  dilations = read(given.dilations, rank, 1, "dilations");
  StringRef mode = given.autoPad.empty() ? "NOTSET" : given.autoPad;
  if (!llvm::is_contained({"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"},
                          mode))
    n.reject("'auto_pad' is '{0}', but must be 'NOTSET', 'VALID', 'SAME_UPPER' "
             "or 'SAME_LOWER'",
             mode);
  Shape pads =
      read(mode == "NOTSET" ? given.pads : std::nullopt, 2 * rank, 0, "pads");
  before.assign(pads.begin(), pads.begin() + std::ssize(kernel));
  after.assign(pads.begin() + std::ssize(kernel), pads.end());

  for (auto [axis, size] : llvm::enumerate(x.shape().drop_front(2))) {
    n.require(kernel[axis] - 1,
              "a size of the kernel is below the least allowed", kernel[axis],
              1);
    const Expr &stride = strides[axis];
    Expr span = (kernel[axis] - 1) * dilations[axis] + 1;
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
    n.require(count, "the padded input is smaller than the window", room + span,
              span);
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
