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
  /// warps. Each has one tile of the stage. Where the kernel's rows are all
  /// plain, bits 1 and 2 of a lane's number change places. Then neighbours
  /// share an address in each factor, which halves the time that shared memory
  /// takes to serve them.
  WarpProduct(Emitter &e, exec::StageOp stage, Type type, bool isAllPlain);

  /// Into how many layers the warps cut each step's depth: a block may have
  /// several warps for each of its tiles. It is 0 if they do not come out even.
  static int64_t countLayers(Emitter &e, exec::StageOp stage);
  /// Whether the warps and the row of `stage` can multiply `lhs` and `rhs`.
  static bool suits(Emitter &e, exec::StageOp stage, const TileShape &lhs,
                    const TileShape &rhs);

  /// This thread's sums are a list of `height` rows of `width` each.
  Values getZeros();
  /// Where in the block's tile a row or a column of that list is.
  Expr getRow(int64_t i) const;
  Expr getColumn(int64_t j) const;

  /// Adds the product of `lhs` and the transpose of `rhs` to `sums`. With a row
  /// for groups of warps, that only starts.
  Values multiply(const Tile &lhs, const Tile &rhs, ValueRange sums);
  /// Waits until only the latest `pending` such products are under way.
  Values await(ValueRange sums, int64_t pending);
  /// How often a product rounds each sum.
  int64_t countAdditions() const { return tileDepth / instruction.getDepth(); }

  int64_t height, width;
  /// The bits in which the numbers of the four lanes that share a row differ.
  std::array<int64_t, 2> rowBits;
  /// Which part of each step's depth this warp has.
  Expr layer;
  /// Which of the four lanes that share a row this is.
  Expr pair;

private:
  Values multiplyScalars(const Tile &lhs, const Tile &rhs, ValueRange sums);
  Values multiplyFragments(const Tile &lhs, const Tile &rhs, ValueRange sums);
  Values multiplyInGroups(const Tile &lhs, const Tile &rhs, ValueRange sums);
  /// The four registers of a fragment of `tile`, 16 rows from `row` by 32 bytes
  /// from `k`: top left, bottom left, top right and bottom right; or `byRows`,
  /// with the two at the top first. An `mma` wants its operands in neighbouring
  /// registers.
  Values loadFragment(const Tile &tile, const Expr &row, const Expr &k,
                      bool byRows);
  /// One `mma`, on the 16 x 8 sums that start at row `i` and column `j`.
  void addProduct(Type element, ValueRange lhs, ValueRange rhs, Values &sums,
                  int64_t i, int64_t j);

  Emitter &e;
  Type type;
  target::DotAttr instruction;
  int64_t tileDepth;
  /// Where this warp's part starts.
  Expr top, left;
  Expr lane, group;
};

} // namespace lapidary::cuda

#endif // LAPIDARY_CODEGEN_CUDA_WARPPRODUCT_H
