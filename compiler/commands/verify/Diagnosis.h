#ifndef LAPIDARY_COMPILER_COMMANDS_VERIFY_DIAGNOSIS_H
#define LAPIDARY_COMPILER_COMMANDS_VERIFY_DIAGNOSIS_H

#include "compiler/commands/verify/Evidence.h"

namespace lapidary::verify {

enum class Cause : uint8_t {
  /// A node that steps, such as Floor, is given a value that rounding has
  /// moved.
  Cliff,
  Overflow,
  Nan,
  /// Every node is as right as its type allows, but errors have grown.
  Rounding,
  Miscompile,
  /// Every build agrees, but not with the expected outputs.
  Expectation,
  Unknown,
};

struct Finding {
  Cause cause = Cause::Unknown;
  std::string message;
  /// The build that the evidence compares with.
  std::string witness;
  /// In the order in which they run.
  std::vector<NodeEvidence> nodes;
  /// An option with which the output was seen to agree.
  std::string remedy;
  /// The runs of subgraphs in which it arises, the outermost first.
  std::vector<Frame> within;
};

/// Finds the node at which the difference arises, and why.
///
/// The node that the `Search` finds runs alone in float64, on each build's
/// operands, which tells whether it computes wrongly or only magnifies an
/// error.
Finding diagnose(const Builds &builds, const ModelGraph &graph,
                 const Symptom &symptom);

} // namespace lapidary::verify

#endif // LAPIDARY_COMPILER_COMMANDS_VERIFY_DIAGNOSIS_H
