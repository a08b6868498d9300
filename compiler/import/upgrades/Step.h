#ifndef LAPIDARY_COMPILER_IMPORT_UPGRADES_STEP_H
#define LAPIDARY_COMPILER_IMPORT_UPGRADES_STEP_H

#include "compiler/import/nodes/Rewriter.h"

#include <variant>

namespace lapidary::importer {

/// A step from old forms of one operator to the newest.
struct Step {
  using Rewrite = void (*)(Node &, Rewriter);
  using FallibleRewrite = llvm::Error (*)(Node &, Rewriter);

  llvm::StringRef opType;
  /// The first opset that needs no such step.
  int before;
  std::variant<Rewrite, FallibleRewrite> rewrite;
  /// The operator that the node becomes, if it is another.
  llvm::StringRef successor;
};

/// The `before` of a step that holds in every opset.
inline constexpr int always = INT_MAX;

/// The rewrite of a step that only changes the name of the operator.
inline void keep(Node &, Rewriter) {}

// The steps, one family to a file. All that apply to a node run, in order.
void addMeaningSteps(std::vector<Step> &steps);
void addResizeSteps(std::vector<Step> &steps);
void addRetiredSteps(std::vector<Step> &steps);
void addScanSteps(std::vector<Step> &steps);
void addSpellingSteps(std::vector<Step> &steps);

} // namespace lapidary::importer

#endif // LAPIDARY_COMPILER_IMPORT_UPGRADES_STEP_H
