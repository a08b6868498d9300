#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_KEEPWEIGHTSNARROW
#include "passes/Passes.h.inc"

namespace {

struct KeepWeightsNarrow : impl::KeepWeightsNarrowBase<KeepWeightsNarrow> {
  void runOnOperation() override { markAllAnalysesPreserved(); }
};

} // namespace
} // namespace lapidary
