#include "passes/Passes.h"

namespace lapidary {

#define GEN_PASS_DEF_MERGEPRODUCTS
#include "passes/Passes.h.inc"

namespace {

struct MergeProducts : impl::MergeProductsBase<MergeProducts> {
  void runOnOperation() override { markAllAnalysesPreserved(); }
};

} // namespace
} // namespace lapidary
