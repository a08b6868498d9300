#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_MULTIPLYBLOCKS
#include "passes/Passes.h.inc"

namespace {

struct MultiplyBlocks : impl::MultiplyBlocksBase<MultiplyBlocks> {
  void runOnOperation() override { markAllAnalysesPreserved(); }
};

} // namespace
} // namespace lapidary
