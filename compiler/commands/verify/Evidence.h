#ifndef LAPIDARY_COMPILER_COMMANDS_VERIFY_EVIDENCE_H
#define LAPIDARY_COMPILER_COMMANDS_VERIFY_EVIDENCE_H

#include "compiler/commands/verify/Search.h"

namespace lapidary::verify {

/// An operand or a result, in the build under test and in the witness.
struct Evidence {
  std::string origin;
  /// "float16[2, 3]".
  std::string type;
  /// The element that matters, if the value was seen.
  std::optional<Place> place;
};

struct NodeEvidence {
  std::string name, detail;
  std::vector<Evidence> operands;
  Evidence result;
  Provenance provenance;
};

/// Shows the nodes that compute `ids`, at the element where the last is worst.
std::vector<NodeEvidence> collectEvidence(const Search &search,
                                          llvm::ArrayRef<ValueId> ids);

} // namespace lapidary::verify

#endif // LAPIDARY_COMPILER_COMMANDS_VERIFY_EVIDENCE_H
