// The order of basic blocks that lets diverged lanes meet again.

#ifndef LAPIDARY_TEST_SUPPORT_STANDIN_PTX_BLOCKORDER_H
#define LAPIDARY_TEST_SUPPORT_STANDIN_PTX_BLOCKORDER_H

#include <cstdint>
#include <vector>

namespace standin::ptx {

/// Orders the blocks that block 0 reaches so that each follows its
/// predecessors, back edges aside, and a whole loop precedes its exits. Lanes
/// then reconverge if those that are furthest behind always run first. LLVM's
/// own layout moves unlikely blocks past the point where they rejoin.
std::vector<uint32_t>
orderBlocks(const std::vector<std::vector<uint32_t>> &successors);

} // namespace standin::ptx

#endif // LAPIDARY_TEST_SUPPORT_STANDIN_PTX_BLOCKORDER_H
