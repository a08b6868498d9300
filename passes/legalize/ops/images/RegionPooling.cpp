// Pooling over regions of interest.

#include "dialects/nn/Routine.h"
#include "dialects/nn/Storage.h"
#include "passes/legalize/core/Checks.h"
#include "passes/legalize/core/Views.h"
#include "passes/legalize/ops/Lowerings.h"
#include "passes/legalize/ops/images/Sampler.h"

#include <cmath>

namespace lapidary {

/// The boxes of a region op: a row of `columns` numbers for each.
static Tensor getRegions(Node &n, Tensor x, Value value, int64_t columns) {
  n.requireRank(x, 4, 4, "X");
  Tensor rois = n.input(value);
  n.requireRank(rois, 2, 2, "rois");
  requireElements(n, x.dim(0), rois);
  return requireShape(n, rois, {rois.dim(0), columns}, "rois");
}

namespace {

/// RoiAlign cuts each region into bins, and pools a grid of samples in each.
class RegionAligner {
public:
  RegionAligner(Node &n, onnx::RoiAlignOp op);
  Tensor lower() const {
    return ratio > 0 ? poolFixedGrids() : poolAdaptiveGrids();
  }

private:
  /// The samples of one bin, along one axis.
  struct Grid {
    Scalar start, length, count;

    Scalar locate(Scalar k) const {
      return start + (k.to(start.getType()) + 0.5) * length / count;
    }
  };

  Grid getGrid(const Expr &region, size_t axis, const Expr &bin) const;
  /// Calls `body` with each tap of the samples of `grid` in or near the image.
  void forEachTap(Routine &r, const Grid &grid, size_t axis,
                  function_ref<void(const Tap &)> body) const;
  Tensor poolFixedGrids() const;
  Tensor poolAdaptiveGrids() const;

  static constexpr Interpolation how{Interpolation::Linear,
                                     Interpolation::Margin};
  Node &n;
  Tensor x, rois, batches;
  Shape bins;
  int64_t ratio;
  double scale;
  bool averages, halfPixel;
};

} // namespace

RegionAligner::RegionAligner(Node &n, onnx::RoiAlignOp op)
    : n(n), x(n.input(op.getX())), rois(getRegions(n, x, op.getRois(), 4)),
      batches(requireShape(n, n.input(op.getBatchIndices()), rois.dim(0),
                           "batch_indices")),
      bins{requireAtLeast(n, "output_height", op.getOutputHeight(), 1),
           requireAtLeast(n, "output_width", op.getOutputWidth(), 1)},
      // torchvision's -1 means the same as 0.
      ratio(requireAtLeast(n, "sampling_ratio", op.getSamplingRatio(), -1)),
      scale(op.getSpatialScale().convertToDouble()),
      averages(requireOneOf(n, "mode", op.getMode(), {"avg", "max"}) == "avg"),
      halfPixel(requireOneOf(n, "coordinate_transformation_mode",
                             op.getCoordinateTransformationMode(),
                             {"half_pixel", "output_half_pixel"}) ==
                "half_pixel") {
  requireElements(n, x.dim(2) * x.dim(3), rois);
}

RegionAligner::Grid RegionAligner::getGrid(const Expr &region, size_t axis,
                                           const Expr &bin) const {
  auto edge = [&](int64_t column) {
    return rois({region, column + (axis == 0 ? 1 : 0)}) * scale -
           (halfPixel ? 0.5 : 0);
  };
  Scalar start = edge(0), extent = edge(2) - start;
  auto real = [&](const Expr &expr) {
    return n.scalar(expr).to(start.getType());
  };
  Scalar length = (halfPixel ? extent : max(extent, 1)) / real(bins[axis]);
  return {start + real(bin) * length, length,
          ratio > 0 ? real(ratio) : ceil(length)};
}

Tensor RegionAligner::poolFixedGrids() const {
  Shape grid = {ratio, ratio};
  Sampler sampler(n, x, join({grid, rois.dim(0), bins}), how,
                  [&](ArrayRef<Expr> point, size_t axis) {
                    return getGrid(point[2], axis, point[3 + axis])
                        .locate(n.scalar(point[axis]));
                  });
  Tensor y = n.map(join({rois.dim(0), bins, x.dim(1)}), [&](ArrayRef<Expr> i) {
    Expr batch = n.checkedIndex(batches(i[0]), x.dim(0));
    Scalar pooled = n.reduce(
        averages ? nn::Combiner::Add : nn::Combiner::Max,
        join({sampler.countTaps(), grid}), [&](ArrayRef<Expr> k) {
          return sampler.getTerm(batch, i.back(),
                                 join({k.drop_front(), i.drop_back()}), k[0]);
        });
    return averages ? pooled / (ratio * ratio) : pooled;
  });
  return toChannelsFirst(n, y);
}

void RegionAligner::forEachTap(Routine &r, const Grid &grid, size_t axis,
                               function_ref<void(const Tap &)> body) const {
  // The samples further out are 0, and are skipped but for one at each end. As
  // they are over half a pixel apart, no box can make the loop long.
  const Expr &size = x.shape()[2 + axis];
  auto toIndex = [&](Scalar k) {
    return min(max(k.to(n.getI64Type()), 0), maxSize);
  };
  Scalar count = toIndex(grid.count);
  auto findSample = [&](const Expr &pixel, int64_t margin) {
    Scalar distance = n.scalar(pixel).to(grid.start.getType()) - grid.start;
    return min(toIndex(distance * grid.count / grid.length + margin), count);
  };
  Scalar begin = findSample(-1, -2);
  Scalar end = min(findSample(size, 3), begin + n.scalar(2 * size + 8));
  r.loop(n.index(begin), n.index(end), [&](const Expr &k) {
    for (int64_t tap = 0; tap < how.filter; ++tap)
      body(how.getTap(n, grid.locate(n.scalar(k)), size, tap));
  });
}

Tensor RegionAligner::poolAdaptiveGrids() const {
  Type type = getComputeType(x.getElementType());
  return Routine::map(
      n, join({rois.dim(0), x.dim(1), bins}), type,
      [&](Routine &r, const Index &i) {
        Expr batch = n.checkedIndex(batches(i[0]), x.dim(0));
        Grid rows = getGrid(i[0], 0, i[2]), columns = getGrid(i[0], 1, i[3]);
        Scalar zero = Scalar::constant(n, type, 0);
        // A bin may hold any number of samples.
        Type wide = n.getF64Type();
        Routine::Variable pooled = r.variable(zero.to(wide));
        Routine::Variable isFirst =
            r.variable(Scalar::integer(n, n.getI1Type(), 1));
        forEachTap(r, rows, 0, [&](const Tap &row) {
          forEachTap(r, columns, 1, [&](const Tap &column) {
            Scalar pixel =
                x({batch, i[1], n.index(row.index), n.index(column.index)});
            Scalar term = select(row.counts & column.counts,
                                 row.weight * column.weight * pixel, zero)
                              .to(wide);
            pooled.set(averages ? *pooled + term
                                : select(*isFirst, term, max(*pooled, term)));
            isFirst.set(Scalar::integer(n, n.getI1Type(), 0));
          });
        });
        Scalar result = (*pooled).to(type);
        return averages ? result / max(rows.count * columns.count, 1) : result;
      });
}

static Tensor lowerMaxRoiPool(Node &n, onnx::MaxRoiPoolOp op) {
  Tensor x = n.input(op.getX()), rois = getRegions(n, x, op.getRois(), 5);
  Shape bins = requireList(n, "pooled_shape", op.getPooledShape(), 2, 1);
  Type type = getComputeType(x.getElementType());
  auto real = [&](const Expr &expr) { return n.scalar(expr).to(type); };
  // The first pixel of a bin along one axis, and the one after its last.
  auto getBounds = [&](const Expr &region, int64_t axis, const Expr &bin) {
    auto edge = [&](int64_t column) {
      Scalar at = rois({region, column - axis}) *
                  op.getSpatialScale().convertToDouble();
      Scalar whole = floor(abs(at));
      Scalar rounded = select(abs(at) - whole < 0.5, whole, whole + 1);
      return select(at < 0, -rounded, rounded);
    };
    Scalar start = edge(2),
           length = max(edge(4) - start + 1, 1) / real(bins[axis]);
    auto clamp = [&](Scalar offset) {
      return min(max((start + offset).to(n.getI64Type()), 0),
                 n.scalar(x.dim(2 + axis)));
    };
    Scalar begin = clamp(floor(real(bin) * length));
    return std::pair(begin, clamp(ceil(real(bin + 1) * length)));
  };
  return Routine::map(
      n, join({rois.dim(0), x.dim(1), bins}), type,
      [&](Routine &r, const Index &i) {
        Expr batch = n.checkedIndex(rois({i[0], 0}), x.dim(0));
        auto [top, bottom] = getBounds(i[0], 0, i[2]);
        auto [left, right] = getBounds(i[0], 1, i[3]);
        Routine::Variable highest =
            r.variable(Scalar::constant(n, type, -INFINITY));
        r.loop(n.index(top), n.index(bottom), [&](const Expr &row) {
          r.loop(n.index(left), n.index(right), [&](const Expr &column) {
            highest.set(max(*highest, x({batch, i[1], row, column})));
          });
        });
        return select((top < bottom) & (left < right), *highest, real(0));
      });
}

static Tensor lowerRoiAlign(Node &n, onnx::RoiAlignOp op) {
  return RegionAligner(n, op).lower();
}

void addRegionPooling(Registry &ops) {
  ops.add<onnx::RoiAlignOp>(lowerRoiAlign).listsFrom(2);
  ops.add<onnx::MaxRoiPoolOp>(lowerMaxRoiPool);
}

} // namespace lapidary
