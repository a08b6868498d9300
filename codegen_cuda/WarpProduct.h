#ifndef LAPIDARY_CODEGEN_CUDA_WARPPRODUCT_H
#define LAPIDARY_CODEGEN_CUDA_WARPPRODUCT_H

#include "codegen_cuda/Tile.h"

namespace lapidary::cuda {

/// A block's tile of sums, of which each warp holds a part in registers.
///
/// They lie as the accumulators of `mma` do, whatever computes them: of each
/// 8 x 8 square, lane `4 * g + t` holds columns `2 * t` and `2 * t + 1` of row
/// `g`. So a schedule is the same with tensor cores and without.
class WarpProduct {
public:
  using Values = Emitter::Values;

  /// Shares the block of `stage`, in sums of the compute type `type`, among the
  /// warps. Each has one tile of the stage.
  WarpProduct(Emitter &e, exec::StageOp stage, Type type);

  /// Whether the warps and the row of `stage` can multiply `lhs` and `rhs`.
  static bool suits(Emitter &e, exec::StageOp stage, const TileShape &lhs,
                    const TileShape &rhs);
  /// Whether `finish` can take the sums of `stage`.
  static bool suitsFinish(exec::StageOp finish, exec::StageOp stage, Type type,
                          const Axis &columns);

  /// This thread's sums are a list of `height` rows of `width` each.
  Values getZeros();
  /// Where in the block's tile a row or a column of that list is.
  Expr getRow(int64_t i) const;
  Expr getColumn(int64_t j) const;

  /// Adds the product of `lhs` and the transpose of `rhs` to `sums`.
  Values multiply(const Tile &lhs, const Tile &rhs, ValueRange sums);
  /// How often that rounds each sum.
  int64_t countAdditions() const { return tileDepth / instruction.getDepth(); }

  /// Gives `sums` to the kernel's formula as the values of `reduce`, and stores
  /// its results. They pass through the scratch memory of `finish`, so that a
  /// thread gets whole vectors of a row.
  void store(exec::StageOp finish, ValueRange sums, nn::ReduceOp reduce,
             const Point &base, const Axis &rows, const Expr &firstRow,
             const Axis &columns, const Expr &firstColumn);

  int64_t height, width;

private:
  Values multiplyScalars(const Tile &lhs, const Tile &rhs, ValueRange sums);
  Values multiplyFragments(const Tile &lhs, const Tile &rhs, ValueRange sums);
  /// The four registers of a fragment of `tile`, 16 rows from `row` by 32 bytes
  /// from `k`: top left, bottom left, top right and bottom right.
  Values loadFragment(const Tile &tile, const Expr &row, int64_t k);
  /// One `mma`, on the 16 x 8 sums that start at row `i` and column `j`.
  void addProduct(Type element, ValueRange lhs, ValueRange rhs, Values &sums,
                  int64_t i, int64_t j);

  Emitter &e;
  Type type;
  target::DotAttr instruction;
  int64_t tileRows, tileColumns, tileDepth;
  /// Where this warp's part starts.
  Expr top, left;
  Expr lane, group, pair;
};

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_WARPPRODUCT_H
