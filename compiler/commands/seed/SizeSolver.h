#ifndef LAPIDARY_COMPILER_COMMANDS_SEED_SIZESOLVER_H
#define LAPIDARY_COMPILER_COMMANDS_SEED_SIZESOLVER_H

#include "compiler/commands/seed/SeededValues.h"
#include "compiler/commands/seed/SizeRules.h"
#include "compiler/import/Importer.h"

#include <set>

namespace lapidary::seed {

/// What the model calls a dynamic size, or else "x.shape[1]".
std::string getSizeName(const Port &port, size_t axis);

/// Finds small sizes that keep to a model's rules.
///
/// It takes the first rule that is broken, and mends it by changing one size,
/// without breaking any that it has mended before. Of several such changes it
/// takes the one that makes the least work. So a decoder's mask grows to cover
/// the past, and a mask that is fixed makes the past grow, not the new tokens.
///
/// A size stays within its range, and leaves its typical value only for a rule
/// that a run may check, and that no other size can mend.
class SizeSolver {
public:
  /// A dimension has the size that its name has in the `given` inputs, if any.
  SizeSolver(const SizeRules &rules, ArrayRef<Port> ports,
             const PortValues &given, const ImportOptions &options);

  /// For each size that is open its typical value, or else the nearest to 1.
  const Sizes &getStart() const { return start; }
  DimensionRange getRange(const std::string &name) const;
  std::vector<int64_t> getShape(const Port &port, const Sizes &sizes) const;
  Verdict judge(const Sizes &sizes) const;

  /// Keeps to all sure rules, and to as many as it can of the others down to
  /// `weakest`. It does not change the size `held`.
  std::optional<Sizes> solve(Sizes sizes, Force weakest,
                             StringRef held = "") const;

  /// The open sizes that bear on the first sure rule that `sizes` break.
  std::vector<std::string> findCulprits(const Sizes &sizes) const;

private:
  struct State {
    Sizes sizes;
    StringRef held;
    std::set<size_t> mended;
  };

  std::vector<int64_t> propose(Sizes sizes, const std::string &name,
                               const Breach &breach) const;
  bool mend(State &state, const Breach &breach) const;
  bool mendSureRules(State &state) const;

  const SizeRules &rules;
  const ImportOptions &options;
  Sizes start, known;
  /// The symbols of the inputs that are not seeded.
  SymbolValues fixed;
  /// The others, and their names.
  std::vector<std::pair<unsigned, std::string>> seeded;
};

} // namespace lapidary::seed

#endif // LAPIDARY_COMPILER_COMMANDS_SEED_SIZESOLVER_H
