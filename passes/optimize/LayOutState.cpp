#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_LAYOUTSTATE
#include "passes/Passes.h.inc"

namespace {

struct LayOutState : impl::LayOutStateBase<LayOutState> {
  void runOnOperation() override { markAllAnalysesPreserved(); }
};

} // namespace
} // namespace lapidary
