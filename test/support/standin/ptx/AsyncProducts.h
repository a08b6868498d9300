// The `wgmma`s that a warp has started.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_ASYNCPRODUCTS_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_ASYNCPRODUCTS_H

#include "test/support/standin/ptx/AsyncProxy.h"
#include "test/support/standin/ptx/Program.h"

namespace standin::ptx {

constexpr unsigned warpgroupWarps = 4;

/// Sums are computed at once. No correct kernel can tell, because using one
/// before its wait is a fault.
struct AsyncProducts {
  static constexpr unsigned depth = 16;

  void beginBlock() {
    numCompleted = numCommitted;
    isFenced = false;
    signature = 0;
    last = nullptr;
  }
  bool isPending() const { return lastBatch > numCompleted; }

  /// Called before each op while any is pending. A `mov` may pass a sum on,
  /// since ptxas gives both sides one register.
  void trackSums(const Op &op, LaneMask active) {
    if (op.isCopy) {
      batches[op.operands[0]] = batches[op.operands[1]];
      return;
    }
    for (unsigned index = op.numResults; index < op.numValues; ++index)
      if (batches[op.operands[index]] > numCompleted && !op.accumulates)
        throw Violation{getFirstLane(active), Fault::Undefined,
                        "reads a sum of a wgmma that has not been waited for"};
    for (unsigned index = 0; index < op.numResults; ++index)
      batches[op.operands[index]] = 0;
  }

  /// Batches count from 1, and do not restart with a block.
  uint32_t numCommitted = 0, numCompleted = 0, lastBatch = 0;
  /// By slot, the batch that a register's value comes from, or zero.
  std::vector<uint32_t> batches;
  bool isFenced = false;

  /// A hash of all that the warp has issued, and the last of that.
  uint64_t signature = 0;
  const Op *last = nullptr;

  /// The factors of the last one. For the top and the bottom 8 rows of A and
  /// each k, a lane has the element of the row that it sums.
  alignas(64) Lanes<float> a[2][depth];
  SwizzledTile b;
  bool keepsSums = false;
};

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_ASYNCPRODUCTS_H
